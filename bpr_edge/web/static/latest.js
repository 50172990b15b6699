// Keeps a display in step with controls that move faster than the server answers.

// Two, so that one slow reply holds nothing up; no more, so that a dragged slider cannot fill the server's queue.
const MOST_AT_ONCE = 2;

/**
 * Returns a function that takes jobs. A job is async and resolves to a function that shows its result.
 * Jobs that are overtaken before they start never run, and a result is never shown after a newer one.
 */
export function latest({ onError, onBusy }) {
  let asked = 0;
  let shown = 0;
  let running = 0;
  let waiting = null;

  async function start() {
    const { job, number } = waiting;
    waiting = null;
    running += 1;
    const show = await job().catch((error) => () => number === asked && onError(error));
    running -= 1;
    if (number > shown) {
      shown = number;
      show();
    }
    if (waiting) start();
    onBusy(shown < asked);
  }

  return (job) => {
    waiting = { job, number: ++asked };
    onBusy(true);
    if (running < MOST_AT_ONCE) start();
  };
}
