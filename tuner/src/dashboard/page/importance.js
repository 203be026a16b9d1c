// How much each parameter matters. docs/dashboard.md states the method.

const FEWEST_FOR_IMPORTANCE = 8;

// For each of the sorted numbers, the mean of the positions that its equals take.
function midranks(sorted) {
  const ranks = [];
  for (let start = 0, end = 0; start < sorted.length; start = end) {
    while (end < sorted.length && sorted[end] === sorted[start]) end++;
    while (ranks.length < end) ranks.push((start + end - 1) / 2);
  }
  return ranks;
}

// A group for each trial: its choice, or its quantile of a range. Trials without the parameter make one more.
function groupsOf(about, trials) {
  const numbers = trials.map(about.read);
  if (about.choices) return numbers;
  const sorted = numbers.filter((number) => number !== null).sort((a, b) => a - b);
  const count = clamp(Math.round(Math.sqrt(sorted.length)), 2, 10);
  const groups = new Map(
    midranks(sorted).map((rank, i) => [sorted[i], Math.floor((rank * count) / sorted.length)]),
  );
  return numbers.map((number) => groups.get(number) ?? null);
}

// The share of the ranks' variance that lies between the groups, less what chance would put there.
function importance(about, rankedTrials) {
  const count = rankedTrials.length;
  const deviations = midranks(rankedTrials.map((trial) => trial.value)).map((rank) => rank - (count - 1) / 2);
  const groups = new Map();
  groupsOf(about, rankedTrials).forEach((group, i) => {
    const { size, sum } = groups.get(group) ?? { size: 0, sum: 0 };
    groups.set(group, { size: size + 1, sum: sum + deviations[i] });
  });
  const total = deviations.reduce((all, deviation) => all + deviation ** 2, 0);
  const between = [...groups.values()].reduce((all, { size, sum }) => all + sum ** 2 / size, 0);
  if (total === 0 || groups.size === count) return 0;
  return clamp(1 - ((total - between) / (count - groups.size)) * ((count - 1) / total), 0, 1);
}
