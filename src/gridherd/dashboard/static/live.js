// Keeps views fresh. One long poll of `/v1/events` serves them all, and a hidden tab makes no calls.

import { ApiError, LinkDown, get, link } from "./api.js";

const WAIT_S = 10;
// A master that is frozen keeps its connections open, so only silence shows it.
const GRACE_MS = 5000;
const RETRY_MS = 2000;
const GAP_MS = 1000;
// However busy the cluster, a page keeps the master at work for no more than a fifth of the time.
const REST_PER_WORK = 4;

const changes = new EventTarget();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Calls `refresh(signal)` now, soon after any event, and at least `every` so many milliseconds, but never twice at once.
 * Pass the signal to each call of the API. A failure is shown above the view until a refresh succeeds.
 * Returns `now()`, for when the user has asked for something else, and `stop()`.
 */
export function live(refresh, { every = 10_000 } = {}) {
  let timer, running, stopped, stale, restUntil;

  async function now() {
    clearTimeout(timer);
    running?.abort();
    if (stopped) return;
    const [own, began] = [new AbortController(), performance.now()];
    [running, stale] = [own, false];
    const failure = await refresh(own.signal).then(() => null, (error) => error);
    if (own.signal.aborted) return;
    running = null;
    show(failure);
    const ended = performance.now();
    restUntil = ended + Math.max(Math.min(GAP_MS, every), failure ? 0 : REST_PER_WORK * (ended - began));
    plan();
  }

  function plan() {
    clearTimeout(timer);
    if (running || document.hidden) return;
    timer = setTimeout(now, Math.max(restUntil - performance.now(), stale ? 0 : every));
  }

  function changed() {
    stale = true;
    plan();
  }

  function stop() {
    stopped = true;
    clearTimeout(timer);
    running?.abort();
    changes.removeEventListener("change", changed);
    document.removeEventListener("visibilitychange", plan);
  }

  changes.addEventListener("change", changed);
  document.addEventListener("visibilitychange", plan);
  now();
  return { now, stop };
}

function show(failure) {
  const told = failure instanceof LinkDown ? null : failure;
  document.dispatchEvent(new CustomEvent("refreshed", { detail: told }));
  if (told && !(told instanceof ApiError)) reportError(told);
}

let following;

/** Follows the events while the tab is seen. This is also what finds that the master has gone, or is back. */
export async function followEvents() {
  following?.abort();
  following = new AbortController();
  const { signal } = following;
  const events = (after, wait) => get("/v1/events", { after, wait, limit: 1 }, { signal, timeout: 1000 * wait + GRACE_MS });
  while (!signal.aborted && !document.hidden) {
    try {
      // Views read the present, so only that something has happened matters, and a backlog is skipped.
      let page = await events("now", 0);
      changes.dispatchEvent(new Event("change"));
      do page = await events(page.next, WAIT_S);
      while (!page.events.length);
      await sleep(GAP_MS / 4);
    } catch {
      if (link.state === "signed-out") return;
      await sleep(RETRY_MS);
    }
  }
}

document.addEventListener("visibilitychange", followEvents);
