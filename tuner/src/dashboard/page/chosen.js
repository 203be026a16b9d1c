// Compares the chosen trials, which may be of several experiments: their curves, and their configs side by side.

const pairsOf = (trials, part) => {
  const names = [...new Set(trials.flatMap((trial) => trial[part].map(([name]) => name)))];
  return names.map((name) => [name, trials.map((trial) => new Map(trial[part]).get(name))]);
};

// The rows that differ between the trials come first, and stand out.
function configRows(trials) {
  const differs = ([, cells]) => new Set(cells).size > 1;
  const row = (name, cells, kind) =>
    html(
      "tr",
      { class: kind },
      html("th", { scope: "row" }, name),
      cells.map((cell) => html("td", {}, cell ?? "–")),
    );
  const section = (title) =>
    html("tr", {}, html("th", { class: "section", colspan: trials.length + 1 }, title));
  const readable = (text) =>
    /^-?\d+\.\d+(e|$)/.test(text) ? html("span", { title: text }, exact(Number(text))) : text;
  const config = pairsOf(trials, "config").sort((a, b) => differs(b) - differs(a));
  const metrics = pairsOf(trials, "metrics").filter(([name]) => name !== "timestamp");
  return [
    row("state", trials.map(stateBadges)),
    row(
      "value",
      trials.map(({ value }) => exact(value)),
    ),
    config.length > 0 && section("Config"),
    config.map((pair) => row(pair[0], pair[1].map(readable), differs(pair) ? "differs" : "same")),
    metrics.length > 0 && section("Last result"),
    metrics.map(([name, values]) => row(name, values.map(lastValue))),
  ];
}

async function loadChosen() {
  const chosen = chosenTrials();
  const experiments = [...new Set(chosen.map(({ experiment }) => experiment))];
  const [summaries, details] = await Promise.all([
    Promise.all(experiments.map((experiment) => ask("summary", { experiment }))),
    Promise.all(chosen.map((one) => ask("trial", one))),
  ]);
  const names = summaries.map(({ name }) => name);
  const prefixes = distinctLabels(
    names.map((name, i) => (new Set(names).size < names.length ? `${name} (${experiments[i]})` : name)),
    24,
  );
  const labelOf = ({ experiment, trial }) =>
    experiments.length > 1
      ? `${prefixes[experiments.indexOf(experiment)]}, trial ${trial}`
      : `Trial ${trial}`;
  const metrics = [...new Set(summaries.flatMap((summary) => summary.metrics))];
  return {
    trials: chosen.map((one, index) => ({ ...one, label: labelOf(one), details: details[index] })),
    summary: { ...summaries[0], metrics, rungs: summaries.length === 1 ? summaries[0].rungs : [] },
  };
}

function chosenView() {
  let trials = [];
  const curves = curvesPanel((_, fields) => curvesOf(trials, fields));
  const [controls, grid] = [controlBar(), html("table", { class: "sides", "aria-label": "Configs" })];
  const empty = hint("Tick trials in a table, or filter or brush them and press Compare.");
  const heading = ({ trial, experiment, label }, index) =>
    html(
      "th",
      { scope: "col" },
      html(
        "div",
        { class: "legend" },
        legendKey(seriesTint(index), [trialLink(trial, label, experiment), tick(trial, experiment)]),
      ),
    );
  let summary = null;

  const refreshTable = loader(loadChosen, (answer) => {
    ({ trials, summary } = answer);
    empty.hidden = trials.length > 0;
    fill(controls, empty.hidden && button("Clear", () => amend({ chosen: null })));
    fill(
      grid,
      empty.hidden && [
        html("thead", {}, html("tr", {}, html("td"), trials.map(heading))),
        html("tbody", {}, configRows(trials.map(({ details }) => details))),
      ],
    );
  });
  return {
    node: compose(curves, {
      node: panel("Chosen trials", controls, empty, html("div", { class: "scroller" }, grid)),
    }).node,
    async refresh() {
      await refreshTable();
      await curves.refresh(summary);
    },
  };
}
