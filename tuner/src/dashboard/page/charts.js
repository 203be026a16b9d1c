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

// With a margin, so that no point lies on the edge.
function valueAxis(log, [floor, ceiling] = [-Infinity, Infinity]) {
  const afterDataLimits = (scale) => {
    const [min, max] = [Math.max(scale.min, floor), Math.min(scale.max, ceiling)];
    const margin = log ? Math.max((max / min) ** 0.05, 1.0001) : 0.05 * (max - min || Math.abs(max) || 1);
    Object.assign(
      scale,
      log ? { min: min / margin, max: max * margin } : { min: min - margin, max: max + margin },
    );
  };
  return numberAxis("", { log, bounds: "data", afterDataLimits });
}

const RUNG_LINES = {
  id: "rungs",
  beforeDatasetsDraw({ ctx, chartArea, scales }, _, { at = [] }) {
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour("muted"), fillStyle: colour("muted"), textAlign: "center" });
    ctx.font = `10px ${Chart.defaults.font.family}`;
    ctx.setLineDash([3, 4]);
    let free = 0;
    for (const rung of at.filter((iteration) => iteration >= scales.x.min && iteration <= scales.x.max)) {
      const x = Math.round(scales.x.getPixelForValue(rung)) + 0.5;
      ctx.stroke(new Path2D(`M${x} ${chartArea.top}V${chartArea.bottom}`));
      if (x < free) continue;
      ctx.fillText(`rung ${rung}`, Math.min(x, chartArea.right - 16), chartArea.top - 5);
      free = x + 48;
    }
    ctx.restore();
  },
};

// `describe` gives the tooltip's line for a point.
function plot(description) {
  const canvas = html("canvas", { role: "img", "aria-label": description });
  const empty = html("p", { class: "empty" }, "No results yet");
  const pointOf = ({ datasetIndex, index }) => chart.data.datasets[datasetIndex].data[index];
  let chart = null;

  function draw({ datasets, x, y, describe, rungs = [] }) {
    if (!canvas.isConnected) return;
    const options = {
      animation: false,
      maintainAspectRatio: false,
      parsing: false,
      layout: { padding: { top: 16, right: 6 } },
      interaction: { mode: "nearest", intersect: true },
      elements: { point: { hitRadius: 6, borderWidth: 0 }, line: { borderJoinStyle: "round" } },
      scales: { x, y },
      onClick: (_, [hit]) => hit && (location.hash = linkTo({ view: "trial", trial: pointOf(hit).trial })),
      onHover: (_, [hit]) => (canvas.style.cursor = hit ? "pointer" : ""),
      plugins: {
        legend: { display: false },
        rungs: { at: rungs },
        tooltip: {
          displayColors: false,
          filter: (_, index) => index === 0,
          callbacks: {
            title: ([item]) => item && `Trial ${item.raw.trial}`,
            label: (item) => describe(item.raw),
          },
        },
      },
    };
    empty.hidden = datasets.some((dataset) => dataset.data.length > 0);
    canvas.style.visibility = empty.hidden ? "" : "hidden";
    if (chart === null) {
      chart = new Chart(canvas, { type: "scatter", data: { datasets }, options, plugins: [RUNG_LINES] });
    } else {
      Object.assign(chart, { options, data: { datasets } }).update();
    }
  }

  return { node: html("div", { class: "plot" }, canvas, empty), draw };
}
