// Terminating a script inside a microtask discards every microtask behind it. If one of those was to deliver
// mutation records, Chromium calls no observer again until the document is replaced.

// Past this time no broker is listening, and the page must not stay frozen.
const MAX_WAIT_MS = 30_000;

/** Changes a node that is in no page, which queues the delivery of mutation records.
 * @param {() => void} onDelivery */
function queueDelivery(onDelivery) {
  const text = new Text();
  new MutationObserver(onDelivery).observe(text, { characterData: true });
  text.data = " ";
}

/** Returns whether mutation observers are still called. */
export async function areObserversCalled() {
  let wasCalled = false;
  queueDelivery(() => (wasCalled = true));
  await Promise.resolve();
  return wasCalled;
}

/** Queues a microtask that sends `notice` to the broker, and spins until the broker terminates it.
 * broker/page/scripts/pause.py calls this in a pause, to discard what a read-only script then queues.
 *
 * The end of a pause queues a delivery unless one is queued already, so one is first put ahead.
 * @param {string} binding @param {string} notice */
export function guardMicrotasks(binding, notice) {
  const notifyBroker = Reflect.get(window, binding);
  if (!notifyBroker) throw new Error("the broker's binding is missing");
  queueDelivery(() => {});
  queueMicrotask(() => {
    notifyBroker(notice);
    const end = performance.now() + MAX_WAIT_MS;
    while (performance.now() < end);
  });
}
