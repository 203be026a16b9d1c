// The table of trials.

function trialColumns({ parameters, metrics, has_remarks: hasRemarks }, summary) {
  const best = (trial) => trial.id === summary.best_trial && html("span", { class: "best" }, "best");
  return [
    { title: "Trial", value: (trial) => trial.id, cell: (trial) => [trialLink(trial.id), best(trial)] },
    { title: "State", value: (trial) => stateName(trial.state), cell: (trial) => badge(trial.state) },
    ...(summary.metric === ""
      ? []
      : [
          numbers(
            summary.metric,
            (trial) => trial.value,
            (value) => short(value, 5),
          ),
        ]),
    ...(hasRemarks ? [{ title: "Remark", value: (trial) => trial.remark }] : []),
    ...parameters.map(({ name, choices }, i) => ({
      title: name,
      numeric: !choices,
      value: (trial) => trial.config[i],
    })),
    ...metrics.map((name, i) => numbers(name, (trial) => trial.metrics[i])),
    numbers("Iteration", (trial) => trial.iteration),
    numbers("Time", (trial) => trial.seconds, duration),
    numbers("Preemptions", (trial) => trial.preemptions),
  ];
}

// `show` takes the server's answer, and the trials of it to offer.
function trialsPanel(summary) {
  const bestFirst = summary.metric === "" ? { by: 0 } : { by: 2, direction: summary.mode === "max" ? -1 : 1 };
  const grid = table("Trials", { none: "No trial matches.", ...bestFirst });
  const count = html("span", { class: "hint", role: "status" });
  const filter = html("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter, such as iteration>8",
    oninput: draw,
  });
  const states = html(
    "select",
    { "aria-label": "State", onchange: draw },
    html("option", { value: "" }, "any state"),
    TRIAL_STATES.map((state) => html("option", { value: state }, stateName(state))),
  );
  let columns = [];
  let offered = [];
  let total = 0;

  function draw() {
    const rows = offered
      .filter((trial) => states.value === "" || trial.state === states.value)
      .filter(filterTest(filter.value, columns));
    fill(count, `${rows.length < total ? `${whole(rows.length)} of ` : ""}${counted(total, "trial")}`);
    grid.show(columns, rows);
  }

  return {
    node: panel("Trials", [count, filter, states], grid.node),
    show(answer, newSummary, trials = answer.trials) {
      [columns, offered, total] = [trialColumns(answer, newSummary), trials, answer.trials.length];
      draw();
    },
  };
}

function trialsView(firstSummary) {
  const { node, show } = trialsPanel(firstSummary);
  return { node, refresh: async (summary) => show(await ask("trials"), summary) };
}
