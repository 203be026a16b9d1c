// The best value over time.

function progressPanel() {
  const chart = plot("The best value over time");
  const [controls, legend] = [controlBar(), html("div", { class: "legend" })];

  function draw(answer, { metric, score, repeats, limits }) {
    const log = Boolean(place().logbest);
    const points = (rows) =>
      rows
        .map(([x, y, trial, hasDiverged]) => ({ x, y, trial, hasDiverged }))
        .filter(({ y }) => !log || y > 0);
    const [records, dots] = [points(answer.records), points(answer.dots)];
    const diverged = dots.filter((dot) => dot.hasDiverged);
    const length = Math.max(answer.length, records.at(-1)?.x ?? 0);
    if (records.length > 0) records.push({ ...records.at(-1), x: length });
    chart.draw({
      datasets: [
        {
          data: records,
          showLine: true,
          stepped: true,
          pointRadius: 0,
          borderWidth: 2.5,
          borderColor: colour("series-0"),
        },
        {
          data: dots.filter((dot) => !dot.hasDiverged),
          pointRadius: dots.length > 200 ? 1.5 : 3,
          backgroundColor: colour("curve"),
        },
        { data: diverged, pointRadius: 4, ...crosses() },
      ],
      x: timeAxis("time", { min: 0, max: length }),
      y: valueAxis(metric, log),
      describe: ({ x, y }) => `${cut(metric, 40)} ${exact(y)} after ${duration(x)}`,
    });
    fill(controls, toggle("log y", "logbest"));
    fill(
      legend,
      legendKey("series-0", repeats ? "best single run so far" : "best so far"),
      legendKey("curve", `each trial's ${score} value${limits.length > 0 ? " within the limits" : ""}`, "dot"),
      diverged.length > 0 && crossKey("diverged later"),
    );
  }

  return {
    node: panel("Best over time", controls, chart.node, legend),
    refresh: loader(() => ask("progress"), draw),
  };
}
