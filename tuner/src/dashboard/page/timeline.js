// The timeline's panel, which zooms, and the view that lists its interruptions and events.

// `onAnswer` gets what is in the window.
function timelinePanel(onAnswer = () => {}) {
  const stage = html("div", { class: "lanes", tabindex: 0, role: "group", "aria-label": "Timeline" });
  const controls = controlBar();
  let answer = null;
  let timeAt = null;
  const shown = () => rangeIn("window") ?? { from: 0, to: answer.length };

  function draw() {
    if (answer === null || stage.clientWidth === 0) return;
    const drawing = drawLanes(answer, shown(), stage.clientWidth);
    ({ timeAt } = drawing);
    fill(stage, answer.lanes.length > 0 ? [drawing.ruler, drawing.lanes] : hint("No attempts here"));
  }

  const onStretch = (left, right) =>
    timeAt && zoomTo("window", answer.length, timeAt(left), timeAt(right) - timeAt(left));
  onResize(stage, draw);
  return {
    node: panel("Attempts on each worker", controls, stretchable(stage, onStretch), lanesLegend()),
    refresh: loader(
      () => ask("timeline", { ...rangeIn("window") }),
      (newAnswer) => {
        answer = newAnswer;
        fill(controls, zoomButtons("window", answer.length));
        draw();
        onAnswer(answer, shown());
      },
    ),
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
    cell: (attempt) => prose(firstLine(attempt.cause)),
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
  const interruptions = table("Interruptions", "No trial was interrupted in this time.", "Time");
  const events = table("Events", "Nothing happened to a worker in this time.");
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
      cell: (note) => prose(note.text.split("\n")[0]),
    };
    events.show([numbers("Time", (note) => note.at, duration), text], notes);
  });
  return compose(
    cardsPanel([timeCard, lostCard, stakeCard]),
    timeline,
    { node: panel("Interruptions", null, interruptions.node, joined) },
    { node: panel("Latest events", null, events.node) },
  );
}
