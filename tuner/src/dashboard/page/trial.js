// A trial's page.

// As a terminal would leave it: no colour codes, and only the last state of a line that rewrites itself.
function plainLog(text) {
  const lines = text.replace(/\x1b\[[0-9;?]*[ -/]*[@-~]/g, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

function logPanel(trial) {
  const text = html("pre", { class: "log", tabindex: 0, role: "group", "aria-label": "The log's text" });
  const remark = hint();
  return {
    node: panel("Log", remark, text),
    async refresh() {
      const log = await ask("log", { trial });
      const follows = text.scrollHeight - text.scrollTop - text.clientHeight < 24;
      fill(text, plainLog(log.text) || html("span", { class: "hint" }, "The trial has printed nothing."));
      fill(
        remark,
        !log.whole && ["This is its end; ", html("code", {}, `ratchet logs DIR ${trial}`), " prints all."],
      );
      if (follows) text.scrollTop = text.scrollHeight;
    },
  };
}

const facts = (pairs) =>
  html(
    "dl",
    {},
    pairs.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );

function checkpointColumns(trial, summary) {
  const download = ({ iteration, part }) =>
    html("a", { href: addressOf("checkpoint", { trial, iteration, part }) }, "Download");
  return [
    {
      title: "Iteration",
      value: (saved) => saved.iteration,
      cell: ({ iteration, part }) => (part > 0 ? `${iteration} (part ${part})` : String(iteration)),
    },
    ...(summary.metric === ""
      ? []
      : [
          numbers(
            summary.metric,
            (saved) => saved.value,
            (value) => short(value, 5),
          ),
        ]),
    numbers("Size", (saved) => saved.bytes, bytes),
    ...(EXPORTED
      ? []
      : [{ title: "Archive", numeric: true, value: (saved) => saved.iteration, cell: download }]),
  ];
}

function trialHeading(trial, summary) {
  const about = [
    trial.value !== null && `${summary.score} ${cut(summary.metric, 40)} ${short(trial.value, 5)}`,
    trial.iteration > 0 && `${counted(trial.iteration, "iteration")} in ${duration(trial.seconds)}`,
    counted(trial.preemptions, "preemption"),
    counted(trial.failures, "failure"),
  ];
  const parent = trial.parent != null && [
    " · cloned from ",
    trialLink(trial.parent, `trial ${trial.parent}`),
  ];
  return [
    html("h2", {}, `Trial ${trial.id}`),
    badge(trial.state),
    hint(about.filter(Boolean).join(" · "), parent),
  ];
}

// A job's overview has a heading and a config of its own.
function trialView(id, { bare = false } = {}) {
  const [heading, error, config, newest] = [
    html("div", { class: "trial" }),
    html("pre", { class: "notice failed" }),
    html("div"),
    html("span"),
  ];
  const attempts = table("Attempts", { none: "It has not started yet." });
  const checkpoints = table("Checkpoints", { none: "It has no checkpoint." });
  const errorPanel = Object.assign(panel("Last error", [], error), { hidden: true });

  async function refresh(summary) {
    const trial = await ask("trial", { trial: id });
    fill(heading, trialHeading(trial, summary));
    fill(error, plainLog(trial.error));
    errorPanel.hidden = trial.error === "";
    const last = trial.metrics
      .filter(([name]) => name !== "timestamp")
      .map(([name, value]) => [name, short(value, 7)]);
    fill(
      config,
      facts([...trial.config, ["seed()", trial.seed]]),
      last.length > 0 && [html("h3", {}, "Last result"), facts(last)],
    );
    const began = {
      title: "Began",
      value: (attempt) => attempt.started_at,
      cell: (attempt) => moment(attempt.started_at),
    };
    attempts.show(
      [began, numbers("Time", (attempt) => attempt.seconds, duration), ...attemptColumns()],
      trial.attempts,
    );
    checkpoints.show(checkpointColumns(id, summary), trial.checkpoints);
    const link = html(
      "a",
      { class: "button", href: addressOf("checkpoint", { trial: id }) },
      "Download the newest",
    );
    fill(newest, !EXPORTED && trial.checkpoints.length > 0 && link);
  }

  const curve = curvesPanel(id);
  return compose(
    !bare && { node: heading },
    { node: errorPanel, refresh },
    bare ? curve : beside(curve, { node: panel("Config", [], config) }),
    { node: panel("Attempts", [], attempts.node) },
    beside(logPanel(id), { node: panel("Checkpoints", newest, checkpoints.node) }),
  );
}
