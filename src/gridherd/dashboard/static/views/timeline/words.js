// Bars and rows in words, for their labels, their tooltips and screen readers.

import { count, duration, moment, number } from "../../format.js";
import { isOver, isRunning } from "./lanes.js";

/** "14:05:09 (in 40m)", by the master's clock. */
export function when(time, now) {
  const distance = duration(Math.max(Math.abs(time - now), 1));
  return `${moment(1000 * time)} (${time > now ? `in ${distance}` : `${distance} ago`})`;
}

export function jobName(data, job, task) {
  const name = data.names.get(job)?.name ?? "";
  return `${job}${task ? `.${task}` : ""} ${name}`.trim();
}

export function setAsideName({ id, name, maintenance }) {
  return `${maintenance ? "Maintenance" : "Reservation"} ${name || id}`;
}

export function rowName({ name, last, count }) {
  if (count === 1) return name;
  const [stem] = name.match(/^\D*/);
  return `${name}–${last.startsWith(stem) && /^\d+$/.test(last.slice(stem.length)) ? last.slice(stem.length) : last}`;
}

/** A job that is no array has only task 1. */
export const taskOf = (bar) => (bar.task > 1 ? bar.task : null);

export function barName(data, bar) {
  if (!bar.job) return setAsideName(data.reservations.find(({ id }) => id === bar.reservation));
  return jobName(data, bar.job, taskOf(bar)) + (bar.tasks > 1 ? ` ×${number(bar.tasks)}` : "");
}

/** A title, and then sentences. */
export function describeBar(data, row, bar) {
  const owner = bar.job ? data.names.get(bar.job)?.owner : data.reservations.find(({ id }) => id === bar.reservation).owner;
  const slots = `${count(bar.slots, "slot")} ${row.route ? "through" : "on"} ${rowName(row)}${bar.exclusive ? ", exclusive" : ""}`;
  return [
    (bar.job ? "Job " : "") + barName(data, bar),
    owner ? `${slots}, for ${owner}.` : `${slots}.`,
    ...times(bar, data.now),
    bar.ahead_of && `Backfilled before the reservation of job ${jobName(data, bar.ahead_of)}.`,
    bar.job && bar.reservation && `In advance reservation ${bar.reservation}.`,
  ].filter(Boolean);
}

function times(bar, now) {
  const { kind, start, end } = bar;
  if (isOver(bar)) return [`Ran for ${duration(end - start)} until ${moment(1000 * end)}${kind === "failed" ? ", and did not succeed" : ""}.`];
  if (isRunning(bar)) return [`Started at ${when(start, now)}${kind === "suspended" ? ", and is suspended" : ""}.`, limit(end, now)];
  if (kind === "undated") return ["Reserved without a date, as it waits for jobs that have no time limit."];
  if (kind === "reserved") return [`Reserved from ${when(start, now)}, ${end === null ? "with no time limit" : `for ${duration(end - start)}`}.`];
  return [`From ${when(start, now)} to ${moment(1000 * end)}.`];
}

function limit(end, now) {
  if (end === null) return "It has no time limit.";
  return end < now ? `It is past its limit of ${when(end, now)}.` : `Its limit is ${when(end, now)}.`;
}

export function describeRow(row) {
  const size = row.route ? "A route. Its row is as high as its most slots in use." : `${row.count > 1 ? `${count(row.count, "host")}, ` : ""}${count(row.slots, "slot")}.`;
  const closed = row.count > 1 ? `${number(row.closed)} closed, the first because` : "Closed:";
  return [rowName(row), size, row.closed && `${closed} ${row.why_closed}.`].filter(Boolean);
}
