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

// Each of these takes the summary, and gives a card if the experiment has use for it.

function bestCard({ metric, mode, score, best, why_no_best: why }) {
  if (metric === "") return null;
  if (!best) return card(`Best ${metric}`, "–", hint(prose(firstLine(why))));
  const { trial, iteration, runs, standard_error: error, diverged_at: divergedAt } = best;
  const how =
    runs > 1
      ? `, the best of ${runs} runs with this mean ± ${short(error, 2)}`
      : ` at iteration ${iteration}`;
  const unsaved = "unsaved_trial" in best && [
    trialLink(best.unsaved_trial, `Trial ${best.unsaved_trial}`),
    ` reached ${exact(best.unsaved_value)}, but that model is not saved`,
  ];
  return card(
    `${mode === "max" ? "Highest" : "Lowest"} ${score === "last" ? "last " : ""}${metric}`,
    [
      exact(best.value),
      best.has_model && downloadButton("Download", {}, { class: "link", title: "The model and its config" }),
    ],
    hint(trialLink(trial, `Trial ${trial}`), how, divergedAt !== null && `; it diverged at ${divergedAt}`),
    unsaved && hint(unsaved),
  );
}

function trialsCard(summary) {
  if (summary.job) return null;
  const planned = summary.num_samples > summary.trials && aside(`of ${whole(summary.num_samples)}`);
  const scheduler = summary.scheduler !== "fifo" && aside(`under ${summary.scheduler}`);
  return card("Trials", [whole(summary.trials), planned, scheduler], stateBar(summary.counts));
}

function timeCard({ elapsed, iterations, workers, state }) {
  const parts = [
    iterations > 0 && counted(iterations, "iteration"),
    state === "running" && counted(workers, "worker"),
  ];
  return card("Time", duration(elapsed), hint(parts.filter(Boolean).join(", ")));
}

const workFigure = (steps, seconds) =>
  steps > 0 ? [counted(steps, "step"), aside(duration(seconds))] : duration(seconds);

function lostCard({ interruptions, lost_steps: steps, lost_seconds: seconds, seconds_at_stake: atStake }) {
  const saved = atStake > seconds && `; ${duration(atStake)} without checkpoints`;
  return card(
    "Work lost",
    workFigure(steps, seconds),
    hint(interruptions > 0 ? [`In ${counted(interruptions, "interruption")}`, saved] : "No interruptions"),
  );
}

function stakeCard(summary) {
  const saving =
    summary.iterations > 0
      ? `Saving took ${percent(summary.save_share)} of the time`
      : "By starting again each time";
  return card(
    "Lost without checkpoints",
    workFigure(summary.steps_at_stake, summary.seconds_at_stake),
    hint(saving),
  );
}

const moneyCard = ({ money, money_limit: limit }) =>
  (money > 0 || limit !== null) &&
  card(
    "Money spent",
    [short(money), limit !== null && aside(`of ${short(limit)}`)],
    hint("At the cluster file's prices"),
  );

function deadlineCard({ deadline }) {
  if (!deadline) return null;
  const { at, expected_at: expected, missed, ended } = deadline;
  const left = at - (EXPORTED?.exported_at ?? Date.now() / 1000);
  const isLate = missed || (ended ? expected > at : left < 0);
  const outlook =
    expected > at && `; ${ended ? "missed" : "it will be missed"} by ${duration(expected - at)}`;
  const figure = isLate ? "missed" : ended ? "met" : `in ${duration(Math.round(left))}`;
  return card(
    "Deadline",
    html("span", { class: (isLate || outlook) && "bad" }, figure),
    hint(`Due ${moment(at)}`, outlook),
  );
}

const mirrorCard = ({ mirror }) =>
  mirror &&
  card(
    "Mirror",
    html(
      "span",
      { class: mirror.problem !== "" && "bad" },
      mirror.lag_seconds > 0 ? [duration(mirror.lag_seconds), aside("behind")] : "current",
    ),
    hint(firstLine(mirror.problem)),
  );

function cardsPanel(makers) {
  const [notices, cards] = [html("div", { class: "stack" }), html("div", { class: "cards" })];
  return {
    node: html("div", { class: "stack" }, notices, cards),
    refresh(summary) {
      fill(
        notices,
        summary.error && html("pre", { class: "notice failed" }, summary.error),
        summary.waiting && html("pre", { class: "notice" }, summary.waiting),
        summary.description && hint(summary.description),
      );
      fill(
        cards,
        makers.map((make) => make(summary)),
      );
    },
  };
}
