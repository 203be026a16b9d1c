// Words and numbers for people.

const STATE_NAMES = {
  early_stopped: "stopped early",
  worker_lost: "worker lost",
  head_lost: "head lost",
  set_aside: "set aside",
};
const TRIAL_STATES = [
  "completed",
  "early_stopped",
  "running",
  "paused",
  "pending",
  "diverged",
  "failed",
  "cancelled",
];

const stateName = (state) => (Object.hasOwn(STATE_NAMES, state) ? STATE_NAMES[state] : state);
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const moment = (unixTime) =>
  new Date(1000 * unixTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function short(number, digits = 4) {
  if (number == null) return "–";
  const size = Math.abs(number);
  if (Number.isInteger(number) && size < 1e7) return String(number);
  const rounded = Number(number.toPrecision(digits));
  return size < 1e-3 || size >= 1e7 ? rounded.toExponential().replace("+", "") : String(rounded);
}

// For the objective, whose last digits tell the leaders apart.
const exact = (number) => short(number, 5);
// JSON has no NaN, so a metric that is not finite comes as null.
const lastValue = (number) => (number === null ? "not finite" : exact(number));

function valueText(value) {
  if (value == null || typeof value === "number") return short(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

function duration(seconds) {
  if (seconds > 0 && seconds < 0.9995)
    return `${Number((1000 * seconds).toPrecision(seconds < 0.1 ? 2 : 3))}ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))}s`;
  const all = Math.round(seconds);
  const two = (large, unit, small, subunit) =>
    `${Math.floor(large)}${unit}${small >= 1 ? ` ${Math.floor(small)}${subunit}` : ""}`;
  if (all < 3600) return two(all / 60, "m", all % 60, "s");
  if (all < 86400) return two(all / 3600, "h", (all / 60) % 60, "m");
  return two(all / 86400, "d", (all / 3600) % 24, "h");
}

function bytes(count) {
  const power = clamp(Math.floor(Math.log10(count) / 3), 0, 4);
  return `${short(count / 1000 ** power, 3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function cut(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, Math.max(length - 1, 1)).join("")}…` : text;
}

// Shortens texts to about `length`, but keeps different ones different. It cuts at the end or else in the middle, and
// takes more room where neither will do.
function distinctLabels(texts, length) {
  const keepingEnd = (count) => (text) => {
    const characters = [...text];
    if (characters.length <= length) return text;
    return `${characters.slice(0, length - 1 - count).join("")}…${characters.slice(characters.length - count).join("")}`;
  };
  const candidates = [0, Math.floor(length / 2), length - 1].map((count) => texts.map(keepingEnd(count)));
  return (
    candidates.find((labels) => new Set(labels).size === new Set(texts).size) ??
    distinctLabels(texts, length + 4)
  );
}

const firstLine = (text) => cut((text ?? "").split("\n")[0], 200);

// Steps and their time; only the time for a command that reports no steps.
function work(steps, seconds) {
  if (steps > 0) return `${counted(steps, "step")} · ${duration(seconds)}`;
  return seconds > 0 ? duration(seconds) : "none";
}
