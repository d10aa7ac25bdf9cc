// What the list of jobs and a job's page share: an array's bar, and holding, releasing and deleting.

import { ApiError, LinkDown, post } from "../api.js";
import { h } from "../dom.js";
import { count, moment, number, relative } from "../format.js";
import { icon, meter, toast } from "../widgets.js";

// The master serves nobody else while it carries out one call.
const JOBS_A_CALL = 1000;
const REASONS_TOLD = 3;
const TIMES = /(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g;

export const ACTIONS = {
  hold: { verb: "Hold", done: "Held", tone: "accent", effect: "What is held does not start until it is released. A running job is stopped for it only if it can run again." },
  release: { verb: "Release", done: "Released", tone: "accent", effect: "What was held, or in the error state, may then start." },
  remove: { verb: "Delete", done: "Deleted", tone: "danger", effect: "Whatever runs is killed. This cannot be undone." },
};

/** The tasks in each state, as `[tone, amount, word]`, in the order that they fill the bar. */
export function taskGroups({ state, tasks }) {
  const groups = [
    ["succeeded", tasks.succeeded, "succeeded"],
    ["failed", tasks.failed, "failed"],
    ["deleted", tasks.dropped, "dropped"],
    ["error", tasks.error, "in error"],
    state === "suspended" ? ["suspended", tasks.running, "suspended"] : ["running", tasks.running, "running"],
    [null, tasks.waiting, state === "held" ? "held" : "waiting"],
  ];
  return groups.filter(([, amount]) => amount);
}

export function tasksEnded({ tasks }) {
  return `${number(tasks.succeeded + tasks.failed + tasks.dropped)} of ${number(tasks.total)}`;
}

export function taskBar(job) {
  const groups = taskGroups(job);
  const label = groups.map(([, amount, word]) => `${number(amount)} ${word}`).join(", ");
  return meter(groups.filter(([tone]) => tone), job.tasks.total, label);
}

export function ago(time) {
  return h("time", { datetime: time, title: moment(time) }, relative(time));
}

export function actionButtons(act, isPossible) {
  return Object.entries(ACTIONS).map(([action, { verb, tone }]) => {
    // Not `disabled`, with which the button would lose the focus by being used.
    const attributes = { class: tone === "danger" && tone, "aria-disabled": !isPossible(action), onclick: () => isPossible(action) && act(action) };
    return h("button.button", attributes, icon(action), verb);
  });
}

/** Carries the action out, and tells what came of it, also if that was only a part. */
export async function control(action, ids) {
  const [changed, left] = [new Set(), new Map()];
  let failure;
  try {
    for (let start = 0; start < ids.length; start += JOBS_A_CALL) {
      const answer = await post("/v1/control", { action, ids: ids.slice(start, start + JOBS_A_CALL), reason: "via the dashboard" });
      for (const { job } of answer.changed) changed.add(job);
      for (const { job, reason } of answer.unchanged) left.set(reason, (left.get(reason) ?? new Set()).add(job));
    }
  } catch (error) {
    failure = wordsFor(error) + (error instanceof LinkDown ? " The last request may or may not have been carried out." : "");
  }
  const named = (jobs) => (jobs.size === 1 ? `job ${[...jobs][0]}` : count(jobs.size, "job"));
  const inPart = (jobs) => ([...jobs].some((job) => changed.has(job)) ? "tasks of " : "");
  const sentences = [
    changed.size && `${ACTIONS[action].done} ${named(changed)}.`,
    ...[...left].slice(0, REASONS_TOLD).map(([reason, jobs]) => `Left ${inPart(jobs)}${named(jobs)}: ${reason}.`),
    left.size > REASONS_TOLD && "Left more for other reasons.",
    failure,
  ];
  toast(failure ? "danger" : left.size ? "warning" : "good", sentences.filter(Boolean).join(" "));
}

/** For a call that failed. Any other error is a fault of the page, and is thrown on. */
export function wordsFor(error) {
  if (!(error instanceof ApiError || error instanceof LinkDown)) throw error;
  return sentence(error.message);
}

/** The master's words, with their times by the reader's clock. */
export function localised(text) {
  return text.replace(TIMES, (time) => (Number.isNaN(Date.parse(time)) ? time : moment(time)));
}

export function sentence(text) {
  return text.charAt(0).toUpperCase() + localised(text).slice(1).replace(/\.?$/, ".");
}
