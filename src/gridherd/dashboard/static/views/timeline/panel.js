// Beside the chart, the plan in sentences.

import { h } from "../../dom.js";
import { count, duration, number } from "../../format.js";
import { href } from "../../router.js";
import { badge, card } from "../../widgets.js";
import { jobName, setAsideName, when } from "./words.js";

// The entry says these itself, in the viewer's time zone.
const DATED_REASONS = new Set(["reserved", "expected"]);

export function waitingCard(data, focus, chosen, why, actions) {
  const all = h("a", { href: href("/jobs", { state: "waiting" }) }, "All");
  const queued = data.rows.filter((row) => row.queued).map(inEngine);
  if (!data.waiting.length && !queued.length) return card("Waiting for room", h("p.padded.muted", "No job waits for room."));
  const entry = (waiter) => {
    const isFocus = waiter === focus;
    const name = h("button", { "aria-pressed": waiter.job === chosen, title: "Pick it out in the chart", onclick: () => actions.choose(waiter.job) }, h("span.clip", jobName(data, waiter.job)), status(waiter, data.now));
    const size = count(waiter.slots, "slot") + (waiter.hosts > 1 ? ` on ${count(waiter.hosts, "host")}` : "");
    const alike = waiter.alike ? `, and ${number(waiter.alike)} more like it` : "";
    return h(
      "li",
      { "data-key": waiter.job, class: isFocus ? "focus" : null },
      name,
      h("p.muted", `${data.names.get(waiter.job)?.owner} · ${size}${alike}`),
      isFocus && explanation(data, waiter, why?.id === waiter.job ? why : null),
    );
  };
  return card(["Waiting for room", all], h("ul.tl-list", data.waiting.map(entry), queued));
}

function inEngine({ name, queued }) {
  return h("li", { "data-key": `route ${name}` }, h("p", h("strong", count(queued, "task")), ` queued in ${name}`), h("p.muted", "Its engine plans their starts."));
}

function status({ reserved, start }, now) {
  if (!reserved) return badge("muted", "not reserved");
  if (start === null) return badge("warning", "no date");
  return badge("warning", start > now ? `in ${duration(Math.max(start - now, 1))}` : "due");
}

function explanation(data, waiter, why) {
  const reasons = (why?.reasons ?? []).filter(({ kind }) => !DATED_REASONS.has(kind));
  const expected = why?.expected_start && `By the time limits, there is room at ${when(Date.parse(why.expected_start) / 1000, data.now)}.`;
  const sentences = [
    waiter.reserved ? reservation(data, waiter) : expected,
    waiter.backfilled > 0 && `${count(waiter.backfilled, "backfilled task")} ${waiter.backfilled > 1 ? "run" : "runs"} on its hosts meanwhile, and will end in time.`,
  ];
  return h(
    "div.tl-why",
    sentences.filter(Boolean).map((sentence) => h("p", sentence)),
    reasons.length > 0 && h("ul.muted", { "aria-label": "Why it cannot start now" }, reasons.map(({ text }) => h("li", text))),
    h("a", { href: href(`/jobs/${waiter.job}`) }, `Open job ${waiter.job}`),
  );
}

function reservation(data, { start, behind, behind_count: total, behind_reservation: advance }) {
  const links = behind.map((job, at) => [at > 0 && (at === total - 1 ? " and " : ", "), h("a", { href: href(`/jobs/${job}`) }, jobName(data, job))]);
  const jobs = [total > 1 ? "jobs " : "job ", links, total > behind.length && ` and ${number(total - behind.length)} more`];
  if (start === null) {
    const cause = total ? [jobs, total > 1 ? ", which have" : ", which has"] : "a job that has";
    return ["It waits for ", cause, " no time limit. So it has no date, and its hosts drain."];
  }
  if (start <= data.now + 1) return total ? ["It is due, and starts once ", jobs, total > 1 ? " have" : " has", " ended."] : "It is due to start.";
  const date = `It starts by ${when(start, data.now)}`;
  if (total) return [date, ", when ", jobs, total > 1 ? " reach their limits." : " reaches its limit."];
  const before = data.reservations.find(({ id }) => id === advance);
  return before ? `${date}, after ${setAsideName(before).replace(/^./, (first) => first.toLowerCase())}.` : `${date}.`;
}

export function setAsideCard({ reservations, now }, actions) {
  const entry = (kept) => {
    const status = badge(kept.maintenance ? "muted" : "held", kept.start > now ? `in ${duration(Math.max(kept.start - now, 1))}` : "now");
    return h(
      "li",
      { "data-key": kept.id },
      h("button", { title: "Show it in the chart", onclick: () => actions.reveal(kept.end) }, h("span.clip", setAsideName(kept)), status),
      h("p.muted", `${kept.owner} · ${count(kept.hosts, "host")} for ${duration(kept.end - kept.start)}`),
    );
  };
  return reservations.length > 0 && card("Set aside", h("ul.tl-list", reservations.map(entry)));
}
