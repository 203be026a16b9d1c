// Axes: where a value lies on one, from 0 to 1, and which values get a tick.

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from(
    { length: clamp(Math.floor(high / step) - first + 1, 0, 50) },
    (_, i) => (first + i) * step,
  );
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function timeTicks(low, high, most) {
  const least = (high - low) / most;
  if (!(least > 0)) return [low];
  const usual = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].find(
    (step) => step >= least,
  );
  return multiples(
    least <= 10 ? roundStep(least) : (usual ?? 86400 * roundStep(Math.max(least / 86400, 1))),
    low,
    high,
  );
}

// `duration` rounds, so close ticks need the digits that tell them apart.
function timeLabel(seconds, step) {
  if (step >= 1 && (seconds < 3600 || step >= 60) && (seconds < 86400 || step >= 3600))
    return duration(seconds);
  return `${Number(seconds.toFixed(4))}s`;
}

function numberTicks(low, high, { log, whole: isWhole }) {
  if (!(high > low)) return [low];
  if (!log || high / low < 10)
    return multiples(Math.max(roundStep((high - low) / 6), isWhole ? 1 : 0), low, high);
  const [first, last] = [Math.log10(low), Math.log10(high)];
  const powers = multiples(Math.ceil((last - first) / 6), Math.floor(first), last).map(
    (power) => 10 ** power,
  );
  const ticks = last - first < 3 ? powers.flatMap((power) => [power, 3 * power]) : powers;
  return ticks.filter((value) => value >= low && value <= high);
}

// A column of the table as an axis. `read` gives a row's number, or null if it has none. A choice's number is its
// index. `ticks` are [number, label].
function dimension(column, rows) {
  const { key, choices, log } = column;
  const indices = choices && new Map(choices.map((choice, index) => [choice, index]));
  const isNumber = (cell) => typeof cell === "number" && (!log || cell > 0);
  const read = ({ [key]: cell }) => (indices ? (indices.get(cell) ?? null) : isNumber(cell) ? cell : null);
  const known = indices ? [-0.3, choices.length - 0.7] : rows.map(read).filter((number) => number !== null);
  const [low, high] = known.length > 0 ? [Math.min(...known), Math.max(...known)] : [1, 1];
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const span = warp(high) - warp(low);
  const labels = choices && distinctLabels(choices.map(String), 15);
  const label = (number) =>
    labels ? labels[clamp(Math.round(number), 0, labels.length - 1)] : short(number, 7);
  const ticks = indices ? multiples(Math.ceil(choices.length / 12), 0, high) : numberTicks(low, high, column);
  return {
    ...column,
    read,
    label,
    ticks: ticks.map((number) => [number, label(number)]),
    share: (number) => (span > 0 ? (warp(number) - warp(low)) / span : 0.5),
    numberAt: (share) => unwarp(warp(low) + share * span),
  };
}

// Makes a function from a share, 0 for the worst and 1 for the best, to a colour.
function ramp() {
  const stops = [0, 1, 2].map((stop) =>
    colour(`ramp-${stop}`)
      .match(/\w\w/g)
      .map((pair) => parseInt(pair, 16)),
  );
  return (share, opacity = 1) => {
    const stop = Math.min(Math.floor(2 * share), 1);
    const mixed = stops[stop].map((from, i) =>
      Math.round(from + (2 * share - stop) * (stops[stop + 1][i] - from)),
    );
    return `rgba(${mixed}, ${opacity})`;
  };
}
