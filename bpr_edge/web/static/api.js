// Calls to the service. Addresses are relative, so the page also works under a proxy's prefix.

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const MOST_RETRIES = 2;
let headers = {};

export function useToken(token) {
  headers = { Authorization: `Bearer ${token.trim()}` };
}

export function get(path) {
  return send(path, {});
}

/** Post options and files as a form. Those that are null or undefined are left out. */
export function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value != null) body.append(name, value);
  }
  return send(path, { method: "POST", body });
}

async function send(path, request, retries = MOST_RETRIES) {
  const reply = await fetch(path, { ...request, headers }).catch(() => {
    throw new Refusal("The server cannot be reached. Check that it is running, then try again.");
  });
  if (reply.ok) return reply;
  const seconds = Number(reply.headers.get("Retry-After"));
  if (reply.status === 503 && seconds && retries) {
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
    return send(path, request, retries - 1);
  }
  const { error } = await reply.json().catch(() => ({})); // A proxy's errors are not JSON.
  throw new Refusal(error ?? `The server answered ${reply.status} ${reply.statusText}.`, reply.status);
}
