// Several experiments side by side.

const COMPARISON_COLUMNS = [
  {
    title: "Experiment",
    value: (entry) => entry.name,
    cell: ({ name, folder, index }) => [
      html("a", { href: linkTo({ experiment: String(index) }) }, name),
      hint(folder),
    ],
  },
  { title: "State", value: (entry) => entry.state, cell: (entry) => badge(entry.state) },
  { title: "Objective", value: (entry) => entry.metric && `${entry.mode} ${entry.metric}` },
  {
    title: "Best",
    value: (entry) => entry.best?.value,
    cell: ({ best, index }) =>
      best
        ? html(
            "label",
            {},
            tick(best.trial, String(index)),
            trialLink(best.trial, exact(best.value), String(index)),
          )
        : "–",
  },
  { title: "Trials", value: (entry) => entry.trials },
  { title: "Iterations", value: (entry) => entry.iterations },
  {
    title: "Training time",
    value: (entry) => entry.step_seconds,
    cell: (entry) => duration(entry.step_seconds),
  },
  { title: "Preemptions", value: (entry) => entry.preemptions },
  {
    title: "Best config",
    wide: true,
    value: ({ best, why_no_best }) =>
      best
        ? Object.entries(best.config)
            .map(([name, value]) => `${name}=${valueText(value)}`)
            .join(" ")
        : firstLine(why_no_best),
  },
];

function comparisonView() {
  const grid = table("Experiments", "");
  return {
    node: panel("Experiments", null, grid.node),
    refresh({ experiments }) {
      grid.show(
        COMPARISON_COLUMNS,
        experiments.map((entry, index) => ({ ...entry, index })),
      );
    },
  };
}
