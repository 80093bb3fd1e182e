// Polls the view's server for news of the list of sessions, and of the session that is watched.
import { call, randomId, sleep, view, viewer } from "./calls.js";

// The server may answer at once that nothing is new, so polls begin at least this far apart.
const VISIBLE_MS = 80;
const HIDDEN_MS = 1000;
const RETRY_MS = 500;
// A poll that takes this long was lost, as when a phone changes networks.
const LOST_MS = 20_000;

/** @typedef {{feed: string, session: string, viewer: string, seen: number}} Poll */

/** @type {Poll | null} */
let current = null;

const keepsControl = () => document.hidden && !!view.state?.yours;

/** Tells the server that this window is no longer watching. */
export function leave() {
  if (current) call("leave", { feed: current.feed }, { keepalive: true });
  current = null;
}

/** Follows a session, or with "" the list alone, in place of whatever was followed.
 * @param {string} session @param {(news: News) => void} receive */
export async function follow(session, receive) {
  leave();
  const poll = (current = { feed: randomId(), session, viewer, seen: 0 });
  while (poll === current) {
    const pause = sleep(document.hidden ? HIDDEN_MS : VISIBLE_MS);
    const request = { ...poll, keeps_control: keepsControl() };
    const news = await call("watch", request, { signal: AbortSignal.timeout(LOST_MS) });
    if (poll !== current) return;
    // After a failure, everything is asked for again.
    poll.seen = news.version ?? 0;
    receive(news.error ? { listed: news, state: news } : news);
    await (news.error ? sleep(RETRY_MS) : pause);
  }
}

/** Returns the session that is being followed, or null if nothing is. */
export const followed = () => current?.session ?? null;

// A phone may freeze a hidden page before its next poll.
document.addEventListener("visibilitychange", () => {
  if (current && keepsControl()) call("watch", { ...current, seen: 0, keeps_control: true });
});
