// Numbers and times in words. A time is ISO 8601 text, a Date, or milliseconds since the epoch.

const NUMBER = new Intl.NumberFormat("en");
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const MINUTE = new Intl.DateTimeFormat("en", CLOCK);
const SECOND = new Intl.DateTimeFormat("en", { ...CLOCK, second: "2-digit" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const SPANS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

export const number = (value) => NUMBER.format(value);

/** "1 job", "1,200 jobs" */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

/** For a length in CSS. */
export const share = (fraction) => `${(100 * fraction).toFixed(3)}%`;

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;

/** "512 MiB", "1.5 GiB" */
export function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let power = 0;
  while (power < units.length - 1 && Math.round(value / 1024 ** power) >= 1024) power++;
  const scaled = value / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${units[power]}`;
}

/** Seconds in their two largest units: "0.4s", "45s", "2h 5m", "3d" */
export function duration(seconds) {
  if (seconds > 0 && seconds < 0.05) return "<0.1s";
  if (seconds < 1) return `${Number(Math.max(seconds, 0).toFixed(1))}s`;
  const whole = Math.round(seconds);
  const first = SPANS.findIndex(([, size]) => whole >= size);
  const [[unit, size], [lesser, lesserSize] = []] = SPANS.slice(first);
  const rest = lesser ? Math.floor((whole % size) / lesserSize) : 0;
  return `${number(Math.floor(whole / size))}${unit}${rest ? ` ${rest}${lesser}` : ""}`;
}

export const secondsBetween = (start, end) => (new Date(end) - new Date(start)) / 1000;

/** "just now", "5m ago", "in 2h" */
export function relative(time) {
  const seconds = secondsBetween(time, Date.now());
  if (Math.abs(seconds) < 5) return seconds < -1 ? "in a moment" : "just now";
  const [span] = duration(Math.abs(seconds)).split(" ");
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

/** "14:05" */
export const clock = (time) => MINUTE.format(new Date(time));

/** "Mar 3" */
export const day = (time) => DAY.format(new Date(time));

/** "14:05:09" today, and else "Mar 3, 14:05:09", with the year if that is another. */
export function moment(time) {
  const [then, now] = [new Date(time), new Date()];
  if (then.toDateString() === now.toDateString()) return SECOND.format(then);
  return `${(then.getFullYear() === now.getFullYear() ? DAY : DATE).format(then)}, ${SECOND.format(then)}`;
}
