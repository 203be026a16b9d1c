// Parallel coordinates. Lines are on a canvas; the axes and their brushes lie over it.

const PARALLEL = { height: 340, top: 44, bottom: 36, side: 56, pitch: 104, mostLines: 1000 };

// `onBrush` is called when `admits` has changed.
function parallelPanel(onBrush) {
  const canvas = html("canvas", {
    role: "img",
    "aria-label": "A line for each trial, through its parameters and its value",
  });
  const overlay = svg("svg", { height: PARALLEL.height });
  const scroller = html("div", { class: "scroller" }, html("div", { class: "parallel" }, canvas, overlay));
  const thinned = html("span");
  const brushes = new Map(); // from an axis's index to [low, high] in its own numbers, since its range grows
  const length = PARALLEL.height - PARALLEL.top - PARALLEL.bottom;
  let axes = [];
  let trials = []; // the worst first

  const width = () => Math.max(scroller.clientWidth, 2 * PARALLEL.side + PARALLEL.pitch * (axes.length - 1));
  const yOf = (share) => PARALLEL.top + (1 - share) * length;
  const sharesOf = (index) =>
    (brushes.get(index) ?? [null, null]).map((end, i) =>
      Number.isFinite(end) ? clamp(axes[index].share(end), 0, 1) : i,
    );
  const admits = (trial) =>
    [...brushes].every(([index, [low, high]]) => {
      const number = axes[index].read(trial);
      return number !== null && number >= low && number <= high;
    });

  // A brush that reaches an end of its axis is open there.
  function brush(index, shares) {
    const [low, high] = shares.sort((a, b) => a - b);
    if (low <= 0 && high >= 1) brushes.delete(index);
    else
      brushes.set(index, [
        low <= 0 ? -Infinity : axes[index].numberAt(low),
        high >= 1 ? Infinity : axes[index].numberAt(high),
      ]);
    draw();
    onBrush();
  }

  function beginBrush(event, index, anchor = null) {
    const shareAt = ({ clientY }) =>
      clamp(1 - (clientY - overlay.getBoundingClientRect().top - PARALLEL.top) / length, 0, 1);
    const start = anchor ?? shareAt(event);
    const isClick = (last) => anchor === null && Math.abs(last.clientY - event.clientY) < 4;
    drag(
      event,
      (last) => isClick(last) || brush(index, [start, shareAt(last)]),
      (last) => isClick(last) && brush(index, [0, 1]),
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
      "data-key": `${index} ${end}`,
      "aria-orientation": "vertical",
      "aria-label": `${end === 0 ? "Lowest" : "Highest"} ${axes[index].name}`,
      "aria-valuenow": Math.round(100 * share),
      "aria-valuetext": axes[index].label(axes[index].numberAt(share)),
      onkeydown,
      onpointerdown: (event) => beginBrush(event, index, sharesOf(index)[1 - end]),
    });
  }

  function axisShapes(about, index, x, room) {
    const [low, high] = sharesOf(index);
    const tick = (y, text) =>
      svg("text", { class: "tick", x: -10, y: y + 4 }, cut(text, index === 0 ? 7 : 12));
    return svg(
      "g",
      { transform: `translate(${x} 0)` },
      svg(
        "text",
        { class: "heading", y: 18 },
        svg("title", {}, about.name),
        cut(about.name, Math.floor(room / 7)),
      ),
      svg("path", { class: "spine", d: `M0 ${yOf(1)}V${yOf(0)}` }),
      brushes.has(index) &&
        svg("rect", { class: "brush", x: -8, y: yOf(high), width: 16, height: (high - low) * length }),
      about.ticks.map((number) => tick(yOf(about.share(number)), about.label(number))),
      trials.some((trial) => about.read(trial) === null) && tick(yOf(-0.09), "absent"),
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

  function drawLines(xs, across) {
    const ratio = Math.min(devicePixelRatio, 16000 / across);
    Object.assign(canvas, { width: across * ratio, height: PARALLEL.height * ratio });
    Object.assign(canvas.style, { width: `${across}px`, height: `${PARALLEL.height}px` });
    const context = canvas.getContext("2d");
    context.scale(ratio, ratio);
    const stroke = ({ trial }, strokeStyle, lineWidth) => {
      Object.assign(context, { strokeStyle, lineWidth }).beginPath();
      axes.forEach(({ read, share }, i) =>
        context.lineTo(xs[i], yOf(read(trial) === null ? -0.09 : share(read(trial)))),
      );
      context.stroke();
    };
    // Every so many, counted from the best.
    const sample = (lines, most) =>
      lines.filter((_, i) => (lines.length - 1 - i) % Math.ceil(lines.length / most) === 0);
    const lines = trials.map((trial, rank) => ({
      trial,
      merit: (rank + 1) / trials.length,
      admitted: admits(trial),
    }));
    const admitted = lines.filter((line) => line.admitted);
    const drawn = sample(admitted, PARALLEL.mostLines);
    const [faint, tint] = [colour("grid"), ramp()];
    const opacity = clamp(9 / Math.sqrt(drawn.length), 0.25, 0.9);
    for (const line of sample(
      lines.filter((other) => !other.admitted),
      PARALLEL.mostLines / 4,
    ))
      stroke(line, faint, 1);
    for (const line of drawn) stroke(line, tint(line.merit ** 2, opacity), drawn.length > 200 ? 1 : 1.5);
    if (drawn.length > 0) stroke(drawn.at(-1), tint(drawn.at(-1).merit ** 2), 3);
    fill(
      thinned,
      drawn.length < admitted.length &&
        `${whole(drawn.length)} of ${counted(admitted.length, "trial")} are drawn`,
    );
  }

  function draw() {
    const across = width();
    const pitch = (across - 2 * PARALLEL.side) / Math.max(axes.length - 1, 1);
    const xs = axes.map((_, index) => PARALLEL.side + index * pitch);
    overlay.setAttribute("width", across);
    fill(
      overlay,
      axes.map((about, index) => axisShapes(about, index, xs[index], Math.min(pitch, 2 * PARALLEL.side))),
    );
    drawLines(xs, across);
  }

  const clear = button("Clear", () => {
    brushes.clear();
    draw();
    onBrush();
  });
  const legend = html(
    "div",
    { class: "legend" },
    html("span", {}, "worst", html("i", { class: "ramp" }), "best"),
    thinned,
  );
  onResize(scroller, draw);
  return {
    node: panel(
      "Parallel coordinates",
      [hint("Drag along an axis to choose trials"), clear],
      scroller,
      legend,
    ),
    admits,
    show(newAxes, rankedTrials) {
      [axes, trials] = [newAxes, rankedTrials];
      draw();
    },
  };
}
