// Round times for the axis, by the viewer's own clock.

import { clock, day } from "../../format.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const STEPS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 28, 91, 182].map((count) => count * DAY),
];
const LABEL_PX = 76;

/** Each is [time, text]. */
export function ticks({ since, until }, width) {
  const step = STEPS.find((each) => (each * width) / (until - since) >= LABEL_PX) ?? STEPS.at(-1);
  // Counted in wall-clock time, so that ticks stay round in any zone, and across a change to summer time.
  const offset = (time) => 60 * new Date(1000 * time).getTimezoneOffset();
  const found = new Map();
  for (let wall = step * Math.ceil((since - offset(since)) / step); wall <= until - offset(until) + HOUR * (step >= HOUR); wall += step) {
    const time = wall + offset(wall + offset(since));
    const seconds = step < MINUTE ? `:${String(wall % MINUTE).padStart(2, "0")}` : "";
    if (time >= since && time <= until) found.set(time, wall % DAY ? clock(1000 * time) + seconds : day(1000 * time));
  }
  return [...found];
}
