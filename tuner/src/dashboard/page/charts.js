// Chart.js in the page's colours. A point that has a `trial` leads to that trial's page.

function resetCharts() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  Chart.defaults.color = colour("muted");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11;
}

function axis(title, { ticks, label = short, ...options } = {}) {
  return {
    type: "linear",
    title: { display: title !== "", text: cut(title, 40) },
    grid: { color: colour("grid"), borderColor: colour("line"), tickLength: 6, tickColor: "transparent" },
    ticks: {
      callback: (value, _, all) => label(value, all.length > 1 ? all[1].value - all[0].value : 1),
      maxRotation: 0,
      maxTicksLimit: 8,
    },
    afterBuildTicks: (scale) => {
      if (ticks) scale.ticks = ticks(scale).map((value) => ({ value }));
    },
    ...options,
  };
}

// With enough digits to tell neighbouring ticks apart.
function numberAxis(title, { log = false, whole: isWhole = false, ...options } = {}) {
  return axis(title, {
    type: log ? "logarithmic" : "linear",
    label: (value) => short(value, 7),
    ticks: ({ min, max }) => numberTicks(min, max, { log, whole: isWhole }),
    ...options,
  });
}

const timeAxis = (title, options) =>
  axis(title, { label: timeLabel, ticks: ({ min, max }) => timeTicks(min, max, 6), ...options });

// With a margin, so that no point lies on the edge. It reaches at least to the values in `including`.
function valueAxis(title, log, [floor, ceiling] = [-Infinity, Infinity], including = []) {
  const afterDataLimits = (scale) => {
    const fixed = including.filter((value) => !log || value > 0);
    const [min, max] = [
      Math.min(Math.max(scale.min, floor), ...fixed),
      Math.max(Math.min(scale.max, ceiling), ...fixed),
    ];
    const margin = log ? Math.max((max / min) ** 0.05, 1.0001) : 0.05 * (max - min || Math.abs(max) || 1);
    Object.assign(
      scale,
      log ? { min: min / margin, max: max * margin } : { min: min - margin, max: max + margin },
    );
  };
  return numberAxis(title, { log, bounds: "data", afterDataLimits });
}

// Its points are shares of the dimension.
function dimensionAxis({ ticks, share, choices }, title) {
  const labels = new Map(ticks.map(([number, label]) => [share(number), label]));
  const made = axis(title, {
    min: -0.04,
    max: 1.04,
    ticks: () => [...labels.keys()],
    label: (at) => labels.get(at),
  });
  if (choices) Object.assign(made.ticks, { autoSkip: false, maxRotation: 45 });
  return made;
}

// How the points of diverged trials look, and their key in a legend.
const crosses = () => ({ pointStyle: "crossRot", pointBorderWidth: 2, pointBorderColor: colour("bad") });
const crossKey = (label) => html("span", {}, html("b", { class: "cross" }, "×"), label);

// Draws labelled lines across a chart. Each is {axis, at, label}; with `beyond`, that end of its axis is shaded.
const MARK_LINES = {
  id: "marks",
  beforeDatasetsDraw({ ctx, chartArea: { left, right, top, bottom }, scales }, _, { lines = [] }) {
    ctx.save();
    ctx.font = `10px ${Chart.defaults.font.family}`;
    ctx.setLineDash([3, 4]);
    let free = 0;
    for (const { axis: name, at, label, beyond } of lines) {
      const scale = scales[name];
      if (at < scale.min || at > scale.max) continue;
      const [pixel, end] = [
        Math.round(scale.getPixelForValue(at)) + 0.5,
        scale.getPixelForValue(scale[beyond] ?? at),
      ];
      ctx.fillStyle = colour("beyond");
      if (beyond)
        ctx.fillRect(
          ...(name === "x"
            ? [pixel, top, end - pixel, bottom - top]
            : [left, pixel, right - left, end - pixel]),
        );
      ctx.strokeStyle = ctx.fillStyle = colour(beyond ? "bad" : "muted");
      ctx.stroke(new Path2D(name === "x" ? `M${pixel} ${top}V${bottom}` : `M${left} ${pixel}H${right}`));
      const { width } = ctx.measureText(label);
      const start = clamp(pixel - width / 2, 0, right - width);
      if (name === "y") ctx.fillText(label, right - width - 4, pixel - 4);
      if (name === "y" || start < free) continue;
      ctx.fillText(label, start, top - 5);
      free = start + width + 10;
    }
    ctx.restore();
  },
};

function openTrial({ trial, experiment = place().experiment }) {
  location.hash = linkTo({ experiment, view: "trial", trial });
}

// `describe` gives the tooltip's lines for a point. If there is an `onZoom`, it gets the stretch of x that a drag
// has covered.
function plot(description, onZoom) {
  const canvas = html("canvas", { role: "img", "aria-label": description });
  const empty = html("p", { class: "empty" });
  const frame = html("div", { class: "plot" }, canvas, empty);
  const pointOf = ({ datasetIndex, index }) => chart.data.datasets[datasetIndex].data[index];
  const onStretch = (...ends) => onZoom(...ends.map((pixel) => chart.scales.x.getValueForPixel(pixel)));
  let chart = null;

  function draw({ datasets, x, y, describe, marks = [], none = "No results yet", onPick = openTrial }) {
    if (!canvas.isConnected) return;
    const options = {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 16, right: 6 } },
      interaction: { mode: "nearest", intersect: true },
      elements: { point: { hitRadius: 6, borderWidth: 0 }, line: { borderJoinStyle: "round" } },
      scales: { x, y },
      onClick: (_, [hit]) => hit && onPick(pointOf(hit)),
      onHover: (_, [hit]) => (canvas.style.cursor = hit ? "pointer" : ""),
      plugins: {
        legend: { display: false },
        marks: { lines: marks },
        tooltip: {
          displayColors: false,
          filter: (_, index) => index === 0,
          callbacks: {
            title: ([item]) => item && (item.raw.label ?? `Trial ${item.raw.trial}`),
            label: (item) => describe(item.raw),
          },
        },
      },
    };
    fill(empty, none);
    empty.hidden = datasets.some((dataset) => dataset.data.length > 0);
    canvas.style.visibility = empty.hidden ? "" : "hidden";
    if (chart === null) {
      chart = new Chart(canvas, { type: "scatter", data: { datasets }, options, plugins: [MARK_LINES] });
    } else {
      Object.assign(chart, { options, data: { datasets } }).update();
    }
  }

  return { node: onZoom ? stretchable(frame, onStretch) : frame, draw };
}
