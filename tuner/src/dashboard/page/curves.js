// Learning curves, and the best value over time.

const LEADERS = 5;

function curveDataset({ trial, state, points }, rank, { logX, logY }) {
  const data = points
    .filter(([x, y]) => (!logX || x > 0) && (!logY || y > 0))
    .map(([x, y]) => ({ x, y, trial }));
  const tint = colour(rank >= 0 ? `series-${rank}` : state === "running" ? "curve-running" : "curve");
  return {
    data,
    showLine: true,
    order: rank >= 0 ? rank : LEADERS,
    borderColor: tint,
    backgroundColor: tint,
    borderWidth: rank === 0 ? 2.5 : rank > 0 ? 1.75 : 1,
    pointRadius: data.map((_, index) => (index < data.length - 1 ? 0 : rank >= 0 ? 3 : 2)),
  };
}

// The range beyond which a value is an outlier. No good value of the objective is one.
function fences(datasets, log, mode) {
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const values = Float64Array.from(datasets.flatMap(({ data }) => data.map(({ y }) => warp(y)))).sort();
  const outer = Math.floor(values.length / 20);
  const [low, high] = [values[outer], values[values.length - 1 - outer]];
  if (!(high > low)) return undefined;
  const reach = (high - low) / 4;
  return [mode === "min" ? -Infinity : unwarp(low - reach), mode === "max" ? Infinity : unwarp(high + reach)];
}

// Of all trials, or of one.
function curvesPanel(trial = null) {
  const chart = plot("Learning curves");
  const legend = html("div", { class: "legend" });
  const metrics = html("select", { "aria-label": "Metric", onchange: () => load().catch(showProblem) });
  const scale = { logX: false, logY: false, outliers: trial !== null };
  let summary = null;
  let curves = [];
  let leaders = [];

  function draw() {
    const metric = metrics.value;
    if (trial !== null) leaders = [trial];
    if (summary.metric === "") leaders = curves.slice(0, LEADERS).map((curve) => curve.trial);
    const datasets = curves.map((curve) => curveDataset(curve, leaders.indexOf(curve.trial), scale));
    const mode = metric === summary.metric ? summary.mode : null;
    chart.draw({
      datasets,
      x: numberAxis("iteration", { log: scale.logX, whole: true, bounds: "data" }),
      y: valueAxis(scale.logY, scale.outliers ? undefined : fences(datasets, scale.logY, mode)),
      rungs: summary.rungs,
      describe: ({ x, y }) => `${cut(metric, 40)} ${short(y, 5)} at iteration ${x}`,
    });
    if (trial !== null) return;
    const key = (tint, label) =>
      html("span", {}, html("i", { style: { background: `var(--${tint})` } }), label);
    fill(
      legend,
      leaders.map((id, rank) => key(`series-${rank}`, trialLink(id, `Trial ${id}`))),
      curves.some((curve) => curve.state === "running" && !leaders.includes(curve.trial)) &&
        key("curve-running", "running"),
      curves.length > leaders.length && key("curve", "others"),
      curves.length < summary.trials &&
        `${whole(curves.length)} of ${counted(summary.trials, "trial")} are drawn`,
    );
  }

  const askCurves = asker("curves", (answer) => {
    ({ curves, leaders } = answer);
    draw();
  });
  const load = async () =>
    summary.metrics.length > 0 ? askCurves({ metric: metrics.value, trial }) : draw();
  const toggle = (label, name) =>
    checkbox(label, (checked) => {
      scale[name] = checked;
      draw();
    });

  const controls = [
    metrics,
    toggle("log x", "logX"),
    toggle("log y", "logY"),
    trial === null && toggle("outliers", "outliers"),
  ];
  const node = panel(trial === null ? "Learning curves" : "Learning curve", controls, chart.node, legend);
  return {
    node,
    refresh(newSummary) {
      summary = newSummary;
      node.hidden = summary.metrics.length === 0;
      const chosen = metrics.value;
      fill(
        metrics,
        summary.metrics.map((name) => html("option", { value: name }, cut(name, 40))),
      );
      metrics.value = summary.metrics.includes(chosen) ? chosen : summary.metrics[0];
      return load();
    },
  };
}

function progressPanel() {
  const chart = plot("The best value over time");
  let metric = "";
  let log = false;
  let answer = null;

  function draw() {
    const points = (rows) => rows.map(([x, y, trial]) => ({ x, y, trial })).filter(({ y }) => !log || y > 0);
    const records = points(answer.records);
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
          data: points(answer.dots),
          pointRadius: answer.dots.length > 200 ? 1.5 : 3,
          backgroundColor: colour("curve"),
        },
      ],
      x: axis("time", {
        min: 0,
        max: length,
        label: timeLabel,
        ticks: ({ min, max }) => timeTicks(min, max, 6),
      }),
      y: valueAxis(log),
      describe: ({ x, y }) => `${cut(metric, 40)} ${short(y, 5)} after ${duration(x)}`,
    });
  }

  const load = asker("progress", (newAnswer) => {
    answer = newAnswer;
    draw();
  });
  const toggle = checkbox("log y", (checked) => {
    log = checked;
    if (answer) draw();
  });
  const legend = html(
    "div",
    { class: "legend" },
    html("span", {}, html("i", { style: { background: "var(--series-0)" } }), "best so far"),
    html("span", {}, html("i", { class: "dot" }), "a trial's value, at its last result"),
  );
  return {
    node: panel("Best over time", toggle, chart.node, legend),
    refresh(summary) {
      metric = summary.metric;
      return load();
    },
  };
}
