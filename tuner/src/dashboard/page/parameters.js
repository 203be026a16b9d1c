// The view of parameters: parallel coordinates, importance, each parameter against the objective, and the trials
// that the brushes admit.

const MOST_SCATTERS = 24;
const MOST_SCATTER_DOTS = 600;

function scatterCard(name, metric) {
  const chart = plot(`${metric} against ${name}`);
  const weight = html("div", { class: "importance" });
  return {
    node: html("div", { class: "scatter" }, html("h3", { title: name }, name), weight, chart.node),
    draw(about, share, dots, log) {
      const meter = html(
        "div",
        { class: "meter" },
        html("span", { class: "running", style: { width: `${100 * share}%` } }),
      );
      fill(
        weight,
        share === null
          ? hint(`Importance needs ${FEWEST_FOR_IMPORTANCE} trials`)
          : [meter, hint("importance ", html("b", {}, percent(share)))],
      );
      const shown = dots.filter(({ trial }) => about.read(trial) !== null && (!log || trial.value > 0));
      // The dots of one choice are spread sideways, so that they do not hide each other.
      const spread = (trial) => (about.choices ? 0.3 * (((trial.id * 0.618) % 1) - 0.5) : 0);
      const data = shown.map(({ trial }) => ({
        x: about.share(about.read(trial) + spread(trial)),
        y: trial.value,
        trial: trial.id,
        number: about.read(trial),
      }));
      const labels = new Map(
        about.ticks.map((number) => [about.share(number), cut(about.label(number), 12)]),
      );
      chart.draw({
        datasets: [
          { data, backgroundColor: shown.map((dot) => dot.tint), pointRadius: dots.length > 200 ? 2 : 3.5 },
        ],
        x: axis("", {
          min: -0.04,
          max: 1.04,
          ticks: () => [...labels.keys()],
          label: (at) => labels.get(at),
        }),
        y: valueAxis(log),
        describe: ({ number, y }) => `${short(y, 5)} at ${cut(about.label(number), 40)}`,
      });
    },
  };
}

function parametersView(firstSummary) {
  const parallel = parallelPanel(() => {
    clearTimeout(settling);
    settling = setTimeout(showAdmitted, 60);
  });
  const list = trialsPanel(firstSummary);
  const grid = html("div", { class: "scatters" });
  const cards = new Map();
  let settling = 0;
  let log = false;
  let latest = null;

  function showAdmitted() {
    const { answer, summary, trials, weighed } = latest;
    list.show(answer, summary, answer.trials.filter(parallel.admits));
    const [faint, tint, every] = [colour("grid"), ramp(), Math.ceil(trials.length / MOST_SCATTER_DOTS)];
    const dots = trials
      .map((trial, rank) => ({ trial, merit: (rank + 1) / trials.length }))
      .filter((_, rank) => (trials.length - 1 - rank) % every === 0)
      .map(({ trial, merit }) => ({ trial, tint: parallel.admits(trial) ? tint(merit ** 2, 0.9) : faint }));
    const shown = weighed.slice(0, MOST_SCATTERS);
    for (const { about } of shown)
      cards.set(about.name, cards.get(about.name) ?? scatterCard(about.name, summary.metric));
    grid.replaceChildren(...shown.map(({ about }) => cards.get(about.name).node));
    for (const { about, share } of shown) cards.get(about.name).draw(about, share, dots, log);
  }

  function show(answer, summary) {
    const trials = ranked(answer.trials);
    const axes = parameterDimensions(answer);
    const weighed = axes.map((about) => ({
      about,
      share: trials.length < FEWEST_FOR_IMPORTANCE ? null : importance(about, trials),
    }));
    latest = { answer, summary, trials, weighed: weighed.sort((a, b) => b.share - a.share) };
    parallel.show(
      [...axes, dimension({ name: summary.metric, log }, trials, (trial) => trial.value)],
      trials,
    );
    showAdmitted();
  }

  const toggle = checkbox("log y", (checked) => {
    log = checked;
    if (latest) show(latest.answer, latest.summary);
  });
  const method = hint("Importance is the share of the trials' ranking that a parameter explains by itself.");
  const scatters = panel(`Each parameter against ${cut(firstSummary.metric, 40)}`, toggle, grid, method);
  return {
    node: compose(parallel, { node: scatters }, list).node,
    refresh: async (summary) => show(await ask("trials"), summary),
  };
}
