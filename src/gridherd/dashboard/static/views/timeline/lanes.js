// Where in its row each bar goes. A row has a lane for each slot, so a bar's height is its share of the row, and a gap is idle.
// The scheduler counts slots and does not number them, so the lanes are only for the picture.

import { sum } from "../../format.js";

// In the order that they are stacked.
const LAYERS = ["ended", "running", "endless", "backfilled", "reserved"];
// These may promise slots that are in use.
const OVERLAPPING = new Set(["undated", "maintenance"]);
// Times are rounded to milliseconds.
const TOUCHING = 0.002;

export const isOver = (bar) => bar.kind === "ended" || bar.kind === "failed";
export const isRunning = (bar) => bar.kind === "running" || bar.kind === "suspended";

/** The row with `lanes`, and each bar with the time that it holds them (`from`, `to`) and its `strips` of [lane, count]. */
export function layOut(row, { now, since, until }) {
  const bars = row.bars.map((bar) => ({
    ...bar,
    from: bar.kind === "reserved" || bar.kind === "undated" ? Math.max(bar.start, now) : bar.start,
    to: isOver(bar) ? bar.end : Math.max(bar.end ?? Infinity, now),
  }));
  const advance = bars.filter((bar) => bar.kind === "advance" || bar.kind === "maintenance");
  const byParent = Map.groupBy(bars, (bar) => bar.job && advance.find((parent) => parent.reservation === bar.reservation));
  const outside = bars.filter((bar) => !advance.some((parent) => byParent.get(parent)?.includes(bar)));
  const steps = Object.values(row.rest)[0] ?? [];
  const mostOfRest = Math.max(0, ...steps.map((_, step) => sum(Object.values(row.rest).map((means) => means[step]))));
  const lanes = Math.max(row.slots, peak(outside) + (row.route ? Math.ceil(mostOfRest) : 0), 1);
  pack(outside, Array.from({ length: lanes }, (_, lane) => lane));
  for (const parent of advance) {
    const own = parent.strips.flatMap(([first, count]) => Array.from({ length: count }, (_, at) => first + at));
    pack(byParent.get(parent) ?? [], own);
  }
  return { ...row, bars, lanes, areas: fillGaps(row.rest, bars, { now, since, until }) };
}

/** Subordinate queues can put more on a host than it has slots, and a route has no size. */
function peak(bars) {
  const changes = bars
    .filter((bar) => !OVERLAPPING.has(bar.kind))
    .flatMap((bar) => [[bar.from, bar.slots], [Math.max(bar.to - TOUCHING, bar.from), -bar.slots]])
    .sort(([one], [other]) => (one === other ? 0 : one - other));
  let held = 0;
  return Math.max(0, ...changes.map(([, change]) => (held += change)));
}

function pack(bars, lanes) {
  const freeAt = new Float64Array(lanes.length).fill(-Infinity);
  const turn = (bar) => (bar.kind === "undated" ? Number.MAX_VALUE : bar.from);
  for (const bar of bars.toSorted((one, other) => turn(one) - turn(other) || one.job - other.job)) {
    bar.strips = [];
    for (const at of choose(freeAt, bar)) {
      freeAt[at] = Math.max(freeAt[at], bar.to);
      const last = bar.strips.at(-1);
      if (last && last[0] + last[1] === lanes[at]) last[1]++;
      else bar.strips.push([lanes[at], 1]);
    }
  }
}

/** Side by side if it can be, else in several strips, and else over those that are free soonest. */
function choose(freeAt, { from, slots }) {
  const free = [];
  for (let at = 0; at < freeAt.length; at++) {
    if (freeAt[at] > from + TOUCHING) continue;
    free.push(at);
    if (free.at(-slots) === at - slots + 1) return free.slice(-slots);
  }
  const soonest = () => [...freeAt.keys()].sort((one, other) => (freeAt[one] === freeAt[other] ? 0 : freeAt[one] - freeAt[other]));
  return (free.length >= slots ? free : soonest()).slice(0, slots).sort((one, other) => one - other);
}

/** Outlines, in steps and lanes, that pour each layer's means into the lanes that the bars leave. */
export function fillGaps(layers, bars, { now, since, until }) {
  const steps = Object.values(layers)[0]?.length ?? 0;
  const paths = new Map();
  for (let step = 0; step < steps; step++) {
    const time = since + ((step + 0.5) * (until - since)) / steps;
    const held = bars.filter((bar) => bar.from <= time && time < bar.to && !OVERLAPPING.has(bar.kind));
    const taken = held.flatMap((bar) => bar.strips).sort(([one], [other]) => one - other);
    let lane = 0;
    for (const layer of LAYERS) {
      const name = time > now ? `${layer} ahead` : layer;
      for (let left = layers[layer]?.[step] ?? 0; left > 0; ) {
        while (taken.length && taken[0][0] <= lane + 1e-6) lane = Math.max(lane, sum(taken.shift()));
        const height = Math.min(left, (taken[0]?.[0] ?? Infinity) - lane);
        paths.set(name, `${paths.get(name) ?? ""}M${step} ${lane.toFixed(2)}h1v${height.toFixed(2)}h-1z`);
        [lane, left] = [lane + height, left - height];
      }
    }
  }
  return { steps, paths };
}

/** For all the hosts' rows together, the mean slots of each layer in each step. */
export function totals(rows, { since, until }) {
  const steps = rows.find((row) => row.areas.steps)?.areas.steps ?? 480;
  const layers = Object.fromEntries(LAYERS.map((layer) => [layer, Array(steps).fill(0)]));
  const inSteps = (time) => Math.min(Math.max(((time - since) * steps) / (until - since), 0), steps);
  for (const row of rows) {
    for (const [layer, means] of Object.entries(row.rest)) means.forEach((mean, step) => (layers[layer][step] += mean));
    for (const bar of row.bars) {
      // An advance reservation stands for the jobs in it.
      if (bar.job && bar.reservation && row.bars.some((other) => !other.job && other.reservation === bar.reservation)) continue;
      const [means, from, to] = [layers[layerOf(bar)], inSteps(bar.from), inSteps(bar.to)];
      for (let step = Math.floor(from); step < to; step++) means[step] += bar.slots * (Math.min(to, step + 1) - Math.max(from, step));
    }
  }
  return layers;
}

function layerOf(bar) {
  if (!isOver(bar) && !isRunning(bar)) return "reserved";
  if (bar.ahead_of) return "backfilled";
  if (isOver(bar)) return "ended";
  return bar.end === null ? "endless" : "running";
}
