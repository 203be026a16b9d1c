// The configs in the order of their evidence, each with the spread of its runs.

const MOST_SPREADS = 20;

function repeatsView() {
  const chart = plot("The runs of the best configs");
  const [grid, more] = [table("Configs", "No config has completed a run yet."), hint()];
  const legend = html("div", { class: "legend" });

  function drawChart(configs, metric) {
    const tint = colour("series-0");
    const spread = ({ first: trial, mean, standard_error: error, place: x }) => ({
      data: [mean - error, mean, mean + error].map((y) => ({ x, y, trial })),
      showLine: true,
      borderWidth: 2.5,
      pointBorderWidth: 0,
      pointRadius: [0, 4.5, 0],
      borderColor: tint,
      backgroundColor: tint,
    });
    const runs = configs.flatMap((config) =>
      config.runs.map(([trial, y, hasDiverged]) => ({ x: config.place + 0.15, y, trial, hasDiverged })),
    );
    const diverged = runs.filter((run) => run.hasDiverged);
    fill(
      legend,
      legendKey("series-0", "the mean, with its standard error"),
      legendKey("curve", "a run", "dot"),
      diverged.length > 0 && crossKey("diverged later"),
    );
    chart.draw({
      datasets: [...configs.map(spread), { data: runs.filter((run) => !run.hasDiverged), pointRadius: 3, backgroundColor: colour("curve") }, { data: diverged, pointRadius: 4, ...crosses() }],
      x: numberAxis("the config's rank", { whole: true, min: 0.5, max: configs.length + 0.5 }),
      y: valueAxis(metric, false),
      describe: ({ y }) => `${cut(metric, 40)} ${exact(y)}`,
    });
  }

  function draw({ configs: listed, count }, { metric }) {
    const configs = listed.map((config, index) => ({
      ...config,
      place: index + 1,
      values: config.runs.map(([, value]) => value),
    }));
    drawChart(configs.filter(({ mean }) => mean !== null).slice(0, MOST_SPREADS), metric);
    const runsLink = ({ runs }) =>
      html(
        "a",
        {
          href: linkTo({
            view: "compare",
            chosen: listText(runs.slice(0, MOST_CHOSEN).map(([trial]) => choiceOf(trial))),
          }),
        },
        counted(runs.length, "run"),
      );
    const remark = (config) =>
      [!config.within_limits && "outside the limits", config.in_doubt && "a run is missing or has diverged", config.runs.some(([, , hasDiverged]) => hasDiverged) && "diverged later"]
        .filter(Boolean)
        .join(", ");
    const columns = [
      numbers("Rank", (config) => config.place),
      { title: "First trial", value: (config) => config.first, cell: (config) => trialLink(config.first) },
      { title: "Runs", value: (config) => config.runs.length, cell: runsLink },
      numbers("Mean", (config) => config.mean, exact),
      numbers(
        "Standard error",
        (config) => config.standard_error,
        (error) => short(error, 2),
      ),
      numbers("Lowest", (config) => Math.min(...config.values), exact),
      numbers("Highest", (config) => Math.max(...config.values), exact),
      { title: "Config", wide: true, value: (config) => config.config },
      configs.some(remark) && { title: "Remark", value: remark },
    ];
    grid.show(columns, configs);
    fill(
      more,
      count > configs.length && `These are the best ${whole(configs.length)} of ${counted(count, "config")}. `,
      "A config is ranked here once one of its runs has completed with a finite value.",
    );
  }

  return compose(
    {
      node: panel("The spread of the best configs", null, chart.node, legend),
      refresh: loader(() => ask("repeats"), draw),
    },
    { node: panel("Configs", null, grid.node, more) },
  );
}
