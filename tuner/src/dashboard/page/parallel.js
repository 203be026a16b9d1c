// Parallel coordinates. Lines are on a canvas; the axes and their brushes lie over it.

const PARALLEL = { height: 340, top: 44, bottom: 36 };
const PARALLEL_WIDTHS = { wide: { left: 112, right: 56, least: 116 }, narrow: { left: 48, right: 30, least: 64 } };

const rampLegend = (lines) => [
  html("span", {}, "worst", html("i", { class: "ramp" }), "best"),
  lines.some(({ row }) => row.diverged_at !== null) && crossKey("diverged"),
];

function parallelPanel() {
  const canvas = html("canvas", {
    role: "img",
    "aria-label": "A line for each trial, through its parameters and its value",
  });
  const overlay = svg("svg", { height: PARALLEL.height });
  const scroller = html("div", { class: "scroller" }, html("div", { class: "parallel" }, canvas, overlay));
  const legend = html("div", { class: "legend" });
  const length = PARALLEL.height - PARALLEL.top - PARALLEL.bottom;
  let brushes = new Map(); // as in the address, but for one that is being dragged
  let isDragging = false;
  let shown = { axes: [], linesUnder: () => [] };

  const axisAt = (index) => shown.axes[index];
  const yOf = (share) => PARALLEL.top + (1 - share) * length;
  const sharesOf = (index) =>
    (brushes.get(axisAt(index).key) ?? [null, null]).map((end, i) =>
      Number.isFinite(end) ? clamp(axisAt(index).share(end) || 0, 0, 1) : i,
    );

  // A brush that reaches an end of its axis is open there.
  function brush(index, shares) {
    const [[low, high], { key, numberAt }] = [shares.sort((a, b) => a - b), axisAt(index)];
    if (low <= 0 && high >= 1) brushes.delete(key);
    else brushes.set(key, [low <= 0 ? -Infinity : numberAt(low), high >= 1 ? Infinity : numberAt(high)]);
    draw();
    if (!isDragging) amend({ brush: brushText(brushes), "trials.page": null });
  }

  function beginBrush(event, index, anchor = null) {
    const shareAt = ({ clientY }) =>
      clamp(1 - (clientY - overlay.getBoundingClientRect().top - PARALLEL.top) / length, 0, 1);
    const start = anchor ?? shareAt(event);
    const isClick = (last) => anchor === null && Math.abs(last.clientY - event.clientY) < 4;
    isDragging = true;
    drag(
      event,
      (last) => isClick(last) || brush(index, [start, shareAt(last)]),
      (last) => {
        isDragging = false;
        brush(index, isClick(last) ? [0, 1] : [start, shareAt(last)]);
      },
    );
  }

  function handle(index, end) {
    const share = sharesOf(index)[end];
    const onkeydown = (event) => {
      const step = { ArrowUp: 0.05, ArrowRight: 0.05, ArrowDown: -0.05, ArrowLeft: -0.05, Home: -1, End: 1 }[
        event.key
      ];
      if (event.key === "Escape") brush(index, [0, 1]);
      if (step === undefined) return;
      event.preventDefault();
      const shares = sharesOf(index);
      const moved = Math.round((shares[end] + step) * 1000) / 1000;
      shares[end] = end === 0 ? clamp(moved, 0, shares[1]) : clamp(moved, shares[0], 1);
      brush(index, shares);
    };
    return svg("rect", {
      class: "handle",
      x: -8,
      y: yOf(share) - 3,
      width: 16,
      height: 6,
      rx: 3,
      tabindex: 0,
      role: "slider",
      "aria-orientation": "vertical",
      "aria-label": `${end === 0 ? "Lowest" : "Highest"} ${axisAt(index).title}`,
      "aria-valuenow": Math.round(100 * share),
      "aria-valuetext": axisAt(index).label(axisAt(index).numberAt(share)),
      onkeydown,
      onpointerdown: (event) => beginBrush(event, index, sharesOf(index)[1 - end]),
    });
  }

  function axisShapes(about, index, x, heading, lines) {
    const [low, high] = sharesOf(index);
    const label = (y, text) => svg("text", { class: "tick", x: -10, y: y + 4 }, text);
    const lack = about.role === "parameter" ? "absent" : "none";
    return svg(
      "g",
      { transform: `translate(${x} 0)` },
      svg("text", { class: "heading", y: 18 }, svg("title", {}, about.title), heading),
      svg("path", { class: "spine", d: `M0 ${yOf(1)}V${yOf(0)}` }),
      svg("rect", {
        class: "brush",
        x: -8,
        y: yOf(high),
        width: brushes.has(about.key) ? 16 : 0,
        height: (high - low) * length,
      }),
      svg(
        "g",
        {},
        about.ticks.map(([number, text]) => label(yOf(about.share(number)), text)),
        lines.some(({ row }) => about.read(row) === null) && label(yOf(-0.09), lack),
      ),
      svg("rect", {
        class: "grip",
        x: -18,
        y: yOf(1) - 10,
        width: 36,
        height: length + 20,
        onpointerdown: (event) => beginBrush(event, index),
      }),
      handle(index, 1),
      handle(index, 0),
    );
  }

  function drawLines(xs, across, lines) {
    const ratio = Math.min(devicePixelRatio, 16000 / across);
    Object.assign(canvas, { width: across * ratio, height: PARALLEL.height * ratio });
    Object.assign(canvas.style, { width: `${across}px`, height: `${PARALLEL.height}px` });
    const context = canvas.getContext("2d");
    context.scale(ratio, ratio);
    const stroke = ({ row }, strokeStyle, lineWidth) => {
      Object.assign(context, { strokeStyle, lineWidth }).beginPath();
      shown.axes.forEach(({ read, share }, i) =>
        context.lineTo(xs[i], yOf(read(row) === null ? -0.09 : share(read(row)))),
      );
      context.stroke();
    };
    const drawn = evenSample(
      lines.filter((line) => line.admitted),
      MOST_LINES,
    );
    const [faint, diverged, tint] = [colour("grid"), colour("curve-diverged"), ramp()];
    const opacity = clamp(9 / Math.sqrt(drawn.length), 0.25, 0.9);
    for (const line of evenSample(
      lines.filter((other) => !other.admitted),
      MOST_LINES / 4,
    ))
      stroke(line, faint, 1);
    for (const line of drawn) {
      const thickness = line === drawn.at(-1) ? 3 : drawn.length > 200 ? 1 : 1.5;
      stroke(line, line.row.diverged_at === null ? tint(line.merit ** 2, opacity) : diverged, thickness);
    }
  }

  function draw() {
    const [lines, { axes, remark }] = [shown.linesUnder(brushes), shown];
    const { left, right, least } = PARALLEL_WIDTHS[scroller.clientWidth < 600 ? "narrow" : "wide"];
    const across = Math.max(scroller.clientWidth, left + right + least * (axes.length - 1));
    const pitch = (across - left - right) / Math.max(axes.length - 1, 1);
    const xs = axes.map((_, index) => left + index * pitch);
    const headings = distinctLabels(
      axes.map(({ title }) => title),
      Math.round(least / 7.2),
    );
    overlay.setAttribute("width", across);
    fill(
      overlay,
      axes.map((about, index) => axisShapes(about, index, xs[index], headings[index], lines)),
    );
    drawLines(xs, across, lines);
    fill(legend, rampLegend(lines), remark);
  }

  const controls = controlBar(
    hint("Drag along an axis to choose trials"),
    button("Clear", () => amend({ brush: null })),
  );
  onResize(scroller, draw);
  return {
    node: panel("Parallel coordinates", controls, scroller, legend),
    // `linesUnder(brushes)` gives a line for each trial, the worst first.
    show(axes, linesUnder, remark) {
      shown = { axes, linesUnder, remark };
      if (!isDragging) brushes = brushesIn();
      draw();
    },
  };
}
