// The timeline's panel, which zooms, and the view that lists its interruptions and events.

// `onAnswer` gets what is in the window.
function timelinePanel(onAnswer = () => {}) {
  const stage = html("div", {
    class: "lanes",
    tabindex: 0,
    role: "group",
    "aria-label": "Timeline",
    onpointerdown: select,
  });
  const band = html("div", { class: "band", hidden: "" });
  let answer = null;
  let zoomed = null;
  let timeAt = null;
  const shown = () => zoomed ?? { from: 0, to: answer.length };

  function draw() {
    if (answer === null || stage.clientWidth === 0) return;
    const drawing = drawLanes(answer, shown(), stage.clientWidth);
    timeAt = drawing.timeAt;
    fill(stage, answer.lanes.length > 0 ? [drawing.ruler, drawing.lanes] : hint("No attempts here"));
  }

  const load = asker("timeline", (newAnswer) => {
    answer = newAnswer;
    draw();
    onAnswer(answer, shown());
  });

  function zoomTo(start, span) {
    const from = clamp(start, 0, Math.max(answer.length - span, 0));
    zoomed = span < answer.length ? { from, to: from + Math.max(span, 0.002) } : null;
    load(zoomed ?? {}).catch(showProblem);
  }

  // On a touch screen a drag scrolls the page, and the buttons zoom.
  function select(event) {
    if (event.pointerType === "touch" || event.button !== 0 || timeAt === null) return;
    const box = stage.getBoundingClientRect();
    if (event.clientX > box.left + stage.clientWidth) return;
    const ends = ({ clientX }) =>
      [event.clientX, clientX].map((x) => clamp(x - box.left, 0, box.width)).sort((a, b) => a - b);
    const onMove = (last) => {
      const [left, right] = ends(last);
      band.hidden = right - left < 6;
      Object.assign(band.style, { left: `${left}px`, width: `${right - left}px` });
    };
    drag(event, onMove, (last) => {
      const [from, to] = ends(last).map(timeAt);
      if (!band.hidden) zoomTo(from, to - from);
      band.hidden = true;
    });
  }

  function mover(symbol, label, shift, factor) {
    const move = () => {
      const { from, to } = shown();
      zoomTo(from + shift * (to - from), factor * (to - from));
    };
    return button(symbol, () => answer && move(), { "aria-label": label, title: label });
  }

  const controls = html(
    "div",
    { class: "joined" },
    mover("‹", "Earlier", -0.5, 1),
    mover("−", "Zoom out", -0.5, 2),
    mover("+", "Zoom in", 0.25, 0.5),
    mover("›", "Later", 0.5, 1),
    button("All", () => answer && zoomTo(0, Infinity)),
  );
  onResize(stage, draw);
  return {
    node: panel("Workers", controls, html("div", { class: "stage" }, stage, band), lanesLegend()),
    refresh: () => load(zoomed ?? {}),
  };
}

const attemptColumns = () => [
  { title: "Worker", value: (attempt) => attempt.worker },
  { title: "End", value: (attempt) => attempt.end, cell: (attempt) => badge(attempt.end) },
  {
    title: "Iterations",
    numeric: true,
    value: (attempt) => attempt.to,
    cell: ({ from, to }) => (to > 0 ? `${from} → ${to}` : "–"),
  },
  workColumn("Lost", "lost_steps", "lost_seconds"),
  workColumn("Without checkpoints", "steps_at_stake", "seconds_at_stake"),
  {
    title: "Cause",
    wide: true,
    value: (attempt) => attempt.cause,
    cell: (attempt) => firstLine(attempt.cause),
  },
];

function workColumn(title, steps, seconds) {
  return {
    title,
    numeric: true,
    value: (row) => row[seconds],
    cell: (row) => (steps in row ? work(row[steps], row[seconds]) : "–"),
  };
}

function timelineView() {
  const interruptions = table("Interruptions", { none: "No trial was interrupted in this time.", by: 0 });
  const events = table("Events", { none: "Nothing happened to a worker in this time." });
  const joined = hint();
  const timeline = timelinePanel(({ lanes, notes }, { from, to }) => {
    const bars = lanes.flatMap((lane) => lane.bars).filter(({ stop }) => stop >= from && stop <= to);
    const trial = {
      title: "Trial",
      numeric: true,
      value: (bar) => bar.trial,
      cell: (bar) => trialLink(bar.trial),
    };
    interruptions.show(
      [numbers("Time", (bar) => bar.stop, duration), trial, ...attemptColumns()],
      bars.filter((bar) => "lost_steps" in bar),
    );
    const hidden = bars.reduce((sum, bar) => sum + (bar.interruptions ?? 0), 0);
    fill(joined, hidden > 0 && `Zoom in for ${whole(hidden)} more.`);
    const text = {
      title: "Event",
      wide: true,
      value: (note) => note.text,
      cell: (note) => firstLine(note.text),
    };
    events.show([numbers("Time", (note) => note.at, duration), text], notes);
  });
  return compose(
    cardsPanel(),
    timeline,
    { node: panel("Interruptions", [], interruptions.node, joined) },
    { node: panel("Latest events", [], events.node) },
  );
}
