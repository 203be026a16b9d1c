// A trial's page.

// As a terminal would leave it: no colour codes, and only the last state of a line that rewrites itself.
function plainLog(text) {
  // eslint-disable-next-line no-control-regex
  const lines = text.replace(/\x1b\[[0-9;?]*[ -/]*[@-~]/g, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

function logPanel(trial) {
  const text = html("pre", { class: "log", tabindex: 0, role: "group", "aria-label": "The log's text" });
  const remark = hint();
  return {
    node: panel("Log", remark, text),
    refresh: loader(
      () => ask("log", { trial }),
      (log) => {
        const follows = text.scrollHeight - text.scrollTop - text.clientHeight < 24;
        fill(text, plainLog(log.text) || html("span", { class: "hint" }, "The trial has printed nothing."));
        fill(
          remark,
          !log.whole && ["This is its end; ", html("code", {}, `ratchet logs DIR ${trial}`), " prints all."],
        );
        if (follows && getSelection().isCollapsed) text.scrollTop = text.scrollHeight;
      },
    ),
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
    downloadButton("Download", { trial, iteration, part }, { class: "link" });
  return [
    {
      title: "Iteration",
      value: (saved) => saved.iteration,
      cell: ({ iteration, part }) => (part > 0 ? `${iteration} (part ${part})` : String(iteration)),
    },
    summary.metric !== "" && numbers(summary.metric, (saved) => saved.value, exact),
    numbers("Size", (saved) => saved.bytes, bytes),
    !EXPORTED && { title: "", numeric: true, cell: download },
  ];
}

// It gives what `best --out` gives, with `--trial` for any other trial. Without an objective, the newest is best.
function mainDownload(trial, { best, metric }) {
  const offer = (label, fields) => downloadButton(label, fields, { class: "primary" });
  if (best?.trial === trial.id && best.has_model)
    return offer(`Download the best model, of iteration ${best.iteration}`, {});
  if ("model_iteration" in trial)
    return offer(`Download its best model, of iteration ${trial.model_iteration}`, { trial: trial.id });
  const { iteration, part } = trial.checkpoints.at(-1) ?? {};
  return (
    metric === "" &&
    iteration != null &&
    offer("Download the newest checkpoint", { trial: trial.id, iteration, part })
  );
}

function trialHeading(trial, summary) {
  const relative = (words, id) => id != null && [` · ${words} `, trialLink(id, `trial ${id}`)];
  const about = [
    trial.value !== null && `${summary.score} ${cut(summary.metric, 40)} ${exact(trial.value)}`,
    trial.iteration > 0 && `${counted(trial.iteration, "iteration")} in ${duration(trial.seconds)}`,
    counted(trial.preemptions, "preemption"),
    counted(trial.failures, "failure"),
    summary.revision > 0 && `revision ${trial.revision}`,
  ];
  return [
    html("h2", {}, `Trial ${trial.id}`),
    stateBadges(trial),
    trial.id === summary.best?.trial && html("span", { class: "best" }, "best"),
    hint(
      about.filter(Boolean).join(" · "),
      relative("cloned from", trial.parent),
      relative("repeats", trial.repeat_of),
    ),
    html(
      "div",
      { class: "controls" },
      html("label", {}, tick(trial.id), "compare"),
      mainDownload(trial, summary),
    ),
  ];
}

function explanations({ reason, diverged_at: divergedAt, outside_limits: isOutside }, { metric, limits }) {
  return [
    divergedAt !== null &&
      html(
        "p",
        { class: "notice failed" },
        prose(`It has diverged: \`${metric}\` is not finite from iteration ${divergedAt} on.`),
      ),
    isOutside && html("p", { class: "notice" }, `It cannot be best, since it misses ${limitsText(limits)}.`),
    reason !== "" &&
      html("p", { class: "notice reason" }, prose(`${reason[0].toUpperCase()}${reason.slice(1)}.`)),
  ];
}

// A job's overview has a heading and a config of its own.
function trialView(id, { bare = false } = {}) {
  const [heading, notices] = [html("div", { class: "trial" }), html("div", { class: "stack" })];
  const [error, config, controls] = [html("pre", { class: "notice failed" }), html("div"), controlBar()];
  const attempts = table("Attempts", "It has not started yet.");
  const checkpoints = table("Checkpoints", "It has no checkpoint.");
  const errorPanel = Object.assign(panel("Last error", null, error), { hidden: true });

  function draw(trial, summary) {
    fill(heading, trialHeading(trial, summary));
    fill(notices, explanations(trial, summary));
    fill(error, plainLog(trial.error));
    errorPanel.hidden = trial.error === "";
    const last = trial.metrics
      .filter(([name]) => name !== "timestamp")
      .map(([name, value]) => [name, lastValue(value)]);
    fill(
      config,
      facts([...trial.config, ["seed()", trial.seed]]),
      last.length > 0 && [html("h3", {}, "Last result"), facts(last)],
    );
    const times = [
      moments("Began", (attempt) => attempt.started_at),
      numbers("Time", (attempt) => attempt.seconds, duration),
    ];
    attempts.show([...times, ...attemptColumns()], trial.attempts);
    checkpoints.show(checkpointColumns(id, summary), trial.checkpoints);
    fill(controls, bare && mainDownload(trial, summary));
  }

  const curve = curvesPanel((_, fields) => curvesOf([{ experiment: place().experiment, trial: id }], fields));
  return compose(
    !bare && { node: heading },
    !bare && { node: notices },
    { node: errorPanel, refresh: loader(() => ask("trial", { trial: id }), draw) },
    bare ? curve : beside(curve, { node: panel("Config", null, config) }),
    { node: panel("Attempts", null, attempts.node) },
    beside(logPanel(id), { node: panel("Checkpoints", controls, checkpoints.node) }),
  );
}
