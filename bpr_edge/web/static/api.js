// Calls to the service. Addresses are relative, so the page also works under a proxy's prefix.

class Refusal extends Error {
  /** Without a `status`, no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
    this.mayPass = !status || status >= 500 || status === 408 || status === 429;
  }
}

const MOST_RETRIES = 2;
// In seconds: how often a slow request asks what holds it up, and how long it waits without a reason.
const SLOW = 3;
const PATIENCE = 90;

let headers = {};
let onDelay = () => {};
const delays = new Map();

export function useToken(token) {
  headers = { Authorization: `Bearer ${token.trim()}` };
}

/** `listener` hears `{preparing}` while any request is slow, with the server's reason if it has one, and then null. */
export function watchDelays(listener) {
  onDelay = listener;
}

export function get(path, signal) {
  return send(path, {}, signal);
}

/** Post options and files as a form. Those that are null or undefined are left out. */
export function post(path, fields, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value != null) body.append(name, value);
  }
  return send(path, { method: "POST", body }, signal);
}

/** Resolves to the whole answer, as `{blob, headers}`. */
async function send(path, request, signal, retries = MOST_RETRIES) {
  const watch = watched();
  let reply, blob;
  try {
    const either = AbortSignal.any([watch.signal, signal].filter(Boolean));
    reply = await fetch(path, { ...request, headers, signal: either });
    blob = await reply.blob();
  } catch {
    signal?.throwIfAborted();
    watch.signal.throwIfAborted();
    throw new Refusal("The server cannot be reached. Check that it is running, then try again.");
  } finally {
    watch.end();
  }
  if (reply.ok) return { blob, headers: reply.headers };
  const seconds = Number(reply.headers.get("Retry-After"));
  if (reply.status === 503 && seconds && retries) {
    await new Promise((resume) => setTimeout(resume, 1000 * Math.min(seconds, SLOW)));
    return send(path, request, signal, retries - 1);
  }
  const { error } = await new Response(blob).json().catch(() => ({})); // A proxy's errors are not JSON.
  throw new Refusal(error ?? `The server answered ${reply.status} ${reply.statusText}.`, reply.status);
}

/** A signal that gives a request up. The time that the server spends on getting ready does not count. */
function watched() {
  const stop = new AbortController();
  let waited = 0;
  let isOver = false;
  const report = () => onDelay([...delays.values()].at(-1) ?? null);
  const timer = setInterval(async () => {
    const asking = fetch("health", { signal: AbortSignal.timeout(500 * SLOW) });
    const { preparing } = await asking.then((reply) => reply.json()).catch(() => ({}));
    if (isOver) return;
    waited = preparing ? 0 : waited + SLOW;
    delays.set(stop, { preparing });
    report();
    if (waited >= PATIENCE) stop.abort(new Refusal(`The server did not answer in ${PATIENCE} seconds.`));
  }, 1000 * SLOW);
  const end = () => {
    isOver = true;
    clearInterval(timer);
    if (delays.delete(stop)) report();
  };
  return { signal: stop.signal, end };
}
