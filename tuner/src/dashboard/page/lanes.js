// Draws the timeline: a lane for each slot of each worker, and a bar for each attempt.

const MARKS = {
  restore: { label: "restore", path: "M-3.5 -5L5 0L-3.5 5Z" },
  notice: { label: "notice", path: "M0 -6L6 0L0 6L-6 0Z" },
  kill: {
    label: "kill",
    path: "M-5.5 -3L-3 -5.5L0 -2.5L3 -5.5L5.5 -3L2.5 0L5.5 3L3 5.5L0 2.5L-3 5.5L-5.5 3L-2.5 0Z",
  },
  failure: { label: "failure", path: "M0 -6L6 5H-6Z" },
};
const MARK_OF_END = { notice: "notice", worker_lost: "kill", head_lost: "kill", failed: "failure" };
const BAR_TINTS = 5;

const mark = (kind, x, y, size = 1) =>
  svg("path", {
    class: `mark ${kind}`,
    d: MARKS[kind].path,
    transform: `translate(${x} ${y}) scale(${size})`,
  });

function lanesLegend() {
  const key = (label, shape) =>
    html("span", {}, svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": "true" }, shape), label);
  const swatch = (name) => svg("rect", { class: name, x: -8, y: -5, width: 16, height: 10, rx: 2 });
  return html(
    "div",
    { class: "legend" },
    key("attempt", swatch("bar tint-0")),
    key("several attempts", swatch("bar many")),
    key("diverged trial", swatch("bar diverged")),
    key("checkpoint", svg("path", { class: "saves", d: "M-4 -3v7M0 -3v7M4 -3v7" })),
    key("work lost", swatch("lost")),
    Object.entries(MARKS).map(([kind, { label }]) => key(label, mark(kind, 0, 0))),
  );
}

function barText(bar) {
  if (bar.count)
    return `${counted(bar.count, "attempt")}, ${whole(bar.interruptions)} interrupted\nZoom in to see each`;
  const lines = [
    `Trial ${bar.trial} on ${bar.worker}: ${stateName(bar.end)}`,
    bar.to > 0 && `Iterations ${bar.from} to ${bar.to}`,
    `${duration(bar.seconds)}, ${counted(bar.save_count, "checkpoint")}`,
    bar.diverged && "The trial has diverged",
    bar.restored && "Restored from a checkpoint",
    firstLine(bar.cause),
    "lost_steps" in bar && `Lost: ${work(bar.lost_steps, bar.lost_seconds)}`,
    "lost_steps" in bar && `Without checkpoints: ${work(bar.steps_at_stake, bar.seconds_at_stake)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

// A bar's marks are apart from it, so that no later bar covers them.
function barShapes(bar, middle, { x, pitch, from, to }) {
  const [left, right] = [x(Math.max(bar.start, from)), x(Math.min(bar.stop, to))];
  const width = Math.max(right - left - 1, 1);
  const height = pitch * 0.76;
  const box = { y: middle - height / 2, height, rx: Math.min(3, width / 3) };
  const title = svg("title", {}, barText(bar));
  const size = Math.min(pitch / 22, 1);
  if (bar.count)
    return { body: svg("rect", { class: "bar many", x: left, width, ...box }, title), marks: [] };

  // Steps are lost from the last checkpoint on, which may be long before a silent worker is missed.
  const lost = bar.lost_seconds > 0 && Math.max(bar.saves.at(-1) ?? bar.start, from);
  const ticks = bar.saves.filter((time) => time >= from && time <= to);
  const body = svg(
    "a",
    { href: linkTo({ view: "trial", trial: bar.trial }), tabindex: -1 },
    title,
    svg("rect", {
      class: `bar ${bar.diverged ? "diverged" : `tint-${bar.trial % BAR_TINTS}`}`,
      x: left,
      width,
      ...box,
    }),
    lost !== false &&
      svg("rect", {
        class: "lost",
        x: Math.min(x(lost), right - 2),
        width: Math.max(right - x(lost) - 1, 1),
        ...box,
      }),
    svg("path", {
      class: "saves",
      d: ticks
        .map(
          (time) => `M${Math.min(x(time), left + width - 0.5).toFixed(1)} ${box.y + height}v${-height / 4}`,
        )
        .join(""),
    }),
    pitch > 16 &&
      width > 16 + 7 * String(bar.trial).length &&
      svg("text", { class: "name", x: left + (bar.restored ? 9 : 5), y: middle + 2 }, String(bar.trial)),
  );
  const marks = [
    bar.restored && bar.start >= from && mark("restore", left, middle, size),
    MARK_OF_END[bar.end] && bar.stop <= to && mark(MARK_OF_END[bar.end], right, middle, size),
  ];
  return { body, marks };
}

// Curves from each interruption to the same trial's next attempt.
function handovers(placed, { x, from, to }) {
  const interrupted = new Map();
  const paths = [];
  for (const { bar, middle } of [...placed].sort((a, b) => a.bar.start - b.bar.start)) {
    const before = interrupted.get(bar.trial);
    if (before && before.stop >= from && bar.start <= to) {
      const [x0, x1] = [x(before.stop), x(bar.start)];
      paths.push(`M${x0} ${before.middle}C${x0 + 14} ${before.middle} ${x1 - 14} ${middle} ${x1} ${middle}`);
    }
    interrupted.set(bar.trial, "lost_steps" in bar && { stop: bar.stop, middle });
  }
  return svg("path", { class: "handover", d: paths.join("") });
}

// Returns the ruler, the lanes, and the time at a distance from their left edge.
function drawLanes({ lanes, gaps, notes }, { from, to }, width) {
  const longestName = lanes.reduce((most, lane) => Math.max(most, lane.worker.length), 2);
  const margin = Math.min(7 * longestName + 16, width / 4);
  const inner = width - margin - 12;
  const pitch = lanes.length <= 6 ? 30 : lanes.length <= 30 ? 22 : lanes.length <= 100 ? 13 : 6;
  const height = lanes.length * pitch;
  const x = (time) => margin + ((time - from) / (to - from || 1)) * inner;
  const frame = { x, pitch, from, to };
  const inside = (time) => time >= from && time <= to;
  const middleOf = (index) => (index + 0.5) * pitch;

  const placed = lanes.flatMap((lane, index) =>
    lane.bars
      // An attempt's end is recorded a moment after the next has begun.
      .map((bar, i) => ({ ...bar, stop: clamp(lane.bars[i + 1]?.start ?? Infinity, bar.start, bar.stop) }))
      .filter((bar) => bar.stop >= from && bar.start <= to)
      .map((bar) => ({ bar, middle: middleOf(index) })),
  );
  const shapes = placed.map(({ bar, middle }) => barShapes(bar, middle, frame));
  const shortNames = distinctLabels(
    lanes.map(({ worker }) => worker),
    Math.max(Math.floor((margin - 8) / 7), 4),
  );
  const names = lanes.map(({ worker }, index) => {
    if (worker === lanes[index - 1]?.worker || (pitch < 12 && index % 3 > 0)) return null;
    const story = notes
      .filter((note) => note.worker === worker && note.kind === "worker")
      .map((note) => note.text);
    const title = svg("title", {}, [worker, ...story.reverse()].join("\n"));
    return svg("text", { x: 0, y: middleOf(index) + 4 }, title, shortNames[index]);
  });
  const ticks = timeTicks(from, to, inner / 80);
  const rules = ticks.map((time) => `M${Math.round(x(time)) + 0.5} 0V${height}`);
  const pauses = gaps
    .filter(([time]) => inside(time))
    .map(([time, length]) => [
      svg("path", { class: "gap", d: `M${x(time)} 0V${height}` }),
      svg("text", { x: x(time) - 5, y: height - 6, "text-anchor": "end" }, `${duration(length)} idle`),
    ]);
  const labels = ticks
    .filter((time) => x(time) < width - 16)
    .map((time) =>
      svg("text", { x: x(time), y: 12, "text-anchor": "middle" }, timeLabel(time, ticks[1] - ticks[0] || 1)),
    );
  return {
    ruler: svg("svg", { class: "ruler", width, height: 18, "aria-hidden": "true" }, labels),
    lanes: svg(
      "svg",
      { width, height, role: "img", "aria-label": "Attempts on each worker over time" },
      svg("path", { class: "rule", d: rules.join("") }),
      names,
      shapes.map(({ body }) => body),
      placed.length < 500 && handovers(placed, frame),
      pauses,
      shapes.map(({ marks }) => marks),
    ),
    timeAt: (distance) => clamp(from + ((distance - margin) / inner) * (to - from), from, to),
  };
}
