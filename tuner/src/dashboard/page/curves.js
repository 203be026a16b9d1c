// Learning curves: a chart for each metric that the address names.

const SERIES_TINTS = 10;
const MOST_METRICS = 12;

const seriesTint = (index) => `series-${index % SERIES_TINTS}`;

// An exponential moving average, corrected for its start as in TensorBoard.
function smoothed(data, weight) {
  let [sum, total] = [0, 0];
  return data.map((point) => {
    [sum, total] = [weight * sum + point.y, weight * total + 1];
    return { ...point, y: sum / total };
  });
}

// A curve that has a `lead` has a colour of its own. One that has diverged ends in a cross.
function curveDatasets(curve, points, { by, logx, logy, smooth }) {
  const { trial, experiment, label, lead, state, diverged_at: divergedAt } = curve;
  const raw = points
    .map(([iteration, y, seconds]) => ({
      x: by === "time" ? seconds : iteration,
      y,
      raw: y,
      iteration,
      trial,
      experiment,
      label,
    }))
    .filter(({ x, y }) => (!logx || x > 0) && (!logy || y > 0));
  const [leads, hasDiverged] = [lead >= 0, divergedAt !== null];
  const tint = colour(
    leads
      ? seriesTint(lead)
      : hasDiverged
        ? "curve-diverged"
        : state === "running"
          ? "curve-running"
          : "curve",
  );
  const line = {
    data: smooth > 0 ? smoothed(raw, smooth) : raw,
    showLine: true,
    order: leads ? lead : MOST_CHOSEN,
    borderColor: tint,
    backgroundColor: tint,
    borderWidth: lead === 0 ? 2.5 : leads ? 1.75 : 1,
    borderDash: lead >= SERIES_TINTS ? [6, 3] : [],
    pointRadius: raw.map((_, index) => (index < raw.length - 1 ? 0 : hasDiverged ? 5 : leads ? 3 : 2)),
    ...(hasDiverged && crosses()),
  };
  const shadow = {
    data: raw,
    showLine: true,
    order: MOST_CHOSEN + 1,
    borderColor: `${tint}38`,
    borderWidth: 1,
    pointRadius: 0,
    pointHitRadius: 0,
  };
  return smooth > 0 && leads ? [line, shadow] : [line];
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

function metricsIn(summary) {
  const named = listIn("metrics").filter((name) => summary.metrics.includes(name));
  return named.length > 0 ? named.slice(-MOST_METRICS) : summary.metrics.slice(0, 1);
}

function metricChips(summary, shown) {
  const labels = distinctLabels(summary.metrics, 32);
  return summary.metrics.map((name, index) => {
    const isOn = shown.includes(name);
    const flip = () =>
      amend({ metrics: listText(isOn ? shown.filter((other) => other !== name) : [...shown, name]) });
    return button(labels[index], flip, { class: "chip", title: name, "aria-pressed": String(isOn) });
  });
}

// The trials that stand for all, of which those that `best --top` names lead.
async function overviewCurves(summary, fields) {
  const { curves } = await ask("curves", fields);
  const leaders = summary.metric === "" ? curves.slice(0, 5).map(({ trial }) => trial) : summary.leaders;
  return curves.map((curve) => ({
    ...curve,
    label: `Trial ${curve.trial}`,
    lead: leaders.indexOf(curve.trial),
  }));
}

// Each of `trials` is {experiment, trial, label}, and leads.
async function curvesOf(trials, fields) {
  const experiments = [...new Set(trials.map(({ experiment }) => experiment))];
  const load = async (experiment) => {
    const own = trials.filter((one) => one.experiment === experiment);
    const { curves } = await ask("curves", { ...fields, experiment, trials: own.map(({ trial }) => trial) });
    return own.map((one) => ({
      ...curves.find(({ trial }) => trial === one.trial),
      ...one,
      lead: trials.indexOf(one),
    }));
  };
  return (await Promise.all(experiments.map(load))).flat();
}

function curvesLegend(curves, total) {
  const leaders = curves.filter(({ lead }) => lead >= 0).sort((a, b) => a.lead - b.lead);
  const others = curves.filter(({ lead }) => lead < 0);
  const diverged = curves.filter((curve) => curve.diverged_at !== null).length;
  const name = ({ trial, label, experiment, diverged_at: divergedAt }) => [
    trialLink(trial, label, experiment),
    divergedAt !== null && ` diverged at ${divergedAt}`,
  ];
  return [
    leaders.map((curve) =>
      legendKey(seriesTint(curve.lead), name(curve), curve.lead >= SERIES_TINTS && "dashed"),
    ),
    others.some(({ state }) => state === "running") && legendKey("curve-running", "running"),
    others.length > 0 && legendKey("curve", "others"),
    others.length > 0 && diverged > 0 && crossKey(`${diverged} diverged`),
    curves.length < total && `${whole(curves.length)} of ${counted(total, "trial")} are drawn`,
  ];
}

// `loadCurves(summary, fields)` gives its curves. Only an overview leaves out outliers.
function curvesPanel(loadCurves) {
  const isOverview = loadCurves === overviewCurves;
  const [controls, chips] = [
    controlBar(),
    html("div", { class: "chips", role: "group", "aria-label": "Metrics" }),
  ];
  const [grid, legend] = [html("div", { class: "charts" }), html("div", { class: "legend" })];
  const charts = new Map();
  const node = panel("Learning curves", controls, chips, grid, legend);
  let length = 0; // of the x axis, as far as it has been seen

  function chartFor(metric) {
    if (!charts.has(metric))
      charts.set(
        metric,
        plot(`Learning curves of ${metric}`, (from, to) => zoomTo("zoom", length, from, to - from)),
      );
    return charts.get(metric);
  }

  async function load(summary) {
    const [metrics, { by }] = [metricsIn(summary), place()];
    const curves = metrics.length > 0 ? await loadCurves(summary, { metrics, by, ...rangeIn("zoom") }) : [];
    return { metrics, curves };
  }

  function drawChart(metric, series, summary, options) {
    const [zoom, log, isByTime] = [rangeIn("zoom"), Boolean(options.logx), options.by === "time"];
    const datasets = series.flatMap(([curve, points]) => curveDatasets(curve, points, options));
    const ends = {
      min: zoom && (zoom.from > 0 || !log) ? zoom.from : undefined,
      max: zoom?.to,
      bounds: "data",
    };
    const isFenced = isOverview && !options.outliers && !zoom;
    const mode = metric === summary.metric ? summary.mode : null;
    const hasDiverged =
      mode !== null && series.length > 0 && series.every(([curve]) => curve.diverged_at !== null);
    chartFor(metric).draw({
      datasets,
      x:
        isByTime && !log
          ? timeAxis("training time", ends)
          : numberAxis(isByTime ? "training seconds" : "iteration", { log, whole: !isByTime, ...ends }),
      y: valueAxis(
        metric,
        Boolean(options.logy),
        isFenced ? fences(datasets, options.logy, mode) : undefined,
      ),
      marks: isByTime ? [] : summary.rungs.map((rung) => ({ axis: "x", at: rung, label: `rung ${rung}` })),
      describe: ({ raw, iteration }) => `${cut(metric, 40)} ${exact(raw)} at iteration ${iteration}`,
      none: hasDiverged
        ? `Diverged: ${cut(metric, 40)} has no finite value`
        : options.logy
          ? "No values above 0"
          : "No results yet",
    });
  }

  function draw({ metrics, curves }, summary) {
    const options = { ...place(), smooth: clamp(Number(place().smooth) || 0, 0, 0.99) };
    const ends = curves.flatMap(({ series }) =>
      series.map((points) => points.at(-1)?.[options.by === "time" ? 2 : 0] ?? 0),
    );
    length = rangeIn("zoom") ? Math.max(length, ...ends, rangeIn("zoom").to + 1) : Math.max(0, ...ends);
    node.hidden = metrics.length === 0;
    const onchange = ({ target }) => amend({ smooth: Number(target.value) || null });
    fill(
      controls,
      menu(
        "Along",
        options.by ?? "",
        [
          ["", "by iteration"],
          ["time", "by time"],
        ],
        (by) => amend({ by, zoom: null }),
      ),
      html(
        "label",
        {},
        "smooth",
        html("input", { type: "range", min: 0, max: 0.99, step: 0.03, value: options.smooth, onchange }),
      ),
      toggle("log x", "logx"),
      toggle("log y", "logy"),
      isOverview && toggle("outliers", "outliers"),
      zoomButtons("zoom", length),
    );
    fill(chips, metricChips(summary, metrics));
    arrange(
      grid,
      metrics.map((metric) => chartFor(metric).node),
    );
    metrics.forEach((metric, index) =>
      drawChart(
        metric,
        curves.map((curve) => [curve, curve.series[index]]),
        summary,
        options,
      ),
    );
    fill(legend, (isOverview || curves.length > 1) && curvesLegend(curves, isOverview ? summary.trials : 0));
  }

  return { node, refresh: loader(load, draw) };
}
