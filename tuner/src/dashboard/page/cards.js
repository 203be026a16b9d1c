// The headline figures of an experiment.

const card = (title, figure, ...rest) =>
  html("div", { class: "card" }, html("h2", {}, title), html("p", { class: "figure" }, figure), rest);
const aside = (text) => html("small", {}, ` ${text}`);

function stateBar(counts) {
  const states = TRIAL_STATES.filter((state) => counts[state] > 0);
  const parts = states.map((state) => html("span", { class: state, style: { flexGrow: counts[state] } }));
  return [
    html("div", { class: "meter", "aria-hidden": "true" }, parts),
    hint(states.map((state) => `${whole(counts[state])}\u00a0${stateName(state)}`).join(", ") || "None yet"),
  ];
}

function bestCard({ metric, mode, score, best_trial: trial, best_value: value, best_runs: runs, best_error: error }) {
  const how = `${mode === "max" ? "highest" : "lowest"}${score === "last" ? " last value" : ""}`;
  const why = runs > 1 ? ` is the best of ${runs} runs with this mean, ± ${short(error, 2)}` : ` has the ${how}`;
  const source = trial == null ? "No result yet" : [trialLink(trial, `Trial ${trial}`), why];
  return card(`Best ${metric}`, short(value, 5), hint(source));
}

function trialsCard(summary) {
  const planned = summary.num_samples > summary.trials && aside(`of ${whole(summary.num_samples)}`);
  return card("Trials", [whole(summary.trials), planned], stateBar(summary.counts));
}

function timeCard({ elapsed, iterations, workers, state }) {
  const facts = [
    iterations > 0 && counted(iterations, "iteration"),
    state === "running" && counted(workers, "worker"),
  ];
  return card("Time", duration(elapsed), hint(facts.filter(Boolean).join(", ")));
}

function costCards(summary) {
  const figure = (steps, seconds) =>
    summary.iterations > 0
      ? [counted(steps, "step"), steps > 0 && aside(duration(seconds))]
      : duration(seconds);
  const interruptions =
    summary.interruptions > 0 ? `In ${counted(summary.interruptions, "interruption")}` : "No interruptions";
  return [
    card("Work lost", figure(summary.lost_steps, summary.lost_seconds), hint(interruptions)),
    card(
      "Lost without checkpoints",
      figure(summary.steps_at_stake, summary.seconds_at_stake),
      hint(
        summary.iterations > 0
          ? `Saving took ${percent(summary.save_share)} of the time`
          : "By starting again each time",
      ),
    ),
  ];
}

function cardsPanel() {
  const node = html("div", { class: "cards" });
  return {
    node,
    refresh(summary) {
      const notices = [
        summary.error && html("pre", { class: "notice failed" }, summary.error),
        summary.waiting && html("pre", { class: "notice" }, summary.waiting),
        summary.description && hint(summary.description),
      ];
      const cards = [
        summary.metric !== "" && bestCard(summary),
        !summary.job && trialsCard(summary),
        timeCard(summary),
      ];
      fill(node, notices.filter(Boolean), cards, costCards(summary));
    },
  };
}
