// Keeps an answer in step with a question that changes faster than the server answers.

// In milliseconds: an outdated job gets this long to finish, so that a dragged slider cannot fill the server's queue.
const GRACE = 1000;

/**
 * Returns a function to call with each state. When `question(state)` has changed and is not null,
 * `job(state, signal)` runs, and `report` gets its result or its error. One job runs at a time.
 */
export function follow(question, job, report) {
  let asked = null;
  let waiting = null;
  let running = null;

  async function start() {
    const [key, state] = [asked, waiting];
    const stop = new AbortController();
    [waiting, running] = [null, { stop, since: performance.now() }];
    const result = await job(state, stop.signal).catch((error) => ({ error }));
    running = null;
    if (!stop.signal.aborted) report({ ...result, key }, key === asked);
    if (waiting && !running) start();
  }

  return (state) => {
    const key = question(state);
    if (key === asked) return;
    [asked, waiting] = [key, key === null ? null : state];
    if (running) {
      const { stop, since } = running;
      setTimeout(() => stop.abort(), since + GRACE - performance.now());
    } else if (waiting) {
      start();
    }
  };
}
