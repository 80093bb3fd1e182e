// Runs in our world while the debugger has paused the page, before a read-only script does.
// broker/page/scripts/pause.py says why the microtasks that such a script queues must not run.

// Past this time no broker is listening, and the page must not stay frozen.
const MAX_WAIT_MS = 30_000;

/** Queues a microtask that sends `notice` to the broker, and spins until the broker terminates it. That
 * discards every microtask behind it.
 *
 * Chromium queues the delivery of mutation records when a pause ends, unless that is queued already. If it
 * is discarded, no observer is ever called again. So a mutation first puts it ahead in the queue.
 * @param {string} binding @param {string} notice */
export function guardMicrotasks(binding, notice) {
  const notifyBroker = Reflect.get(window, binding);
  if (!notifyBroker) throw new Error("the broker's binding is missing");
  const text = new Text();
  new MutationObserver(() => {}).observe(text, { characterData: true });
  text.data = " ";
  queueMicrotask(() => {
    notifyBroker(notice);
    const end = performance.now() + MAX_WAIT_MS;
    while (performance.now() < end);
  });
}
