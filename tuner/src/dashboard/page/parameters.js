// The view of parameters: parallel coordinates, each parameter against the objective with its importance, two
// parameters together, and the trials that the filter and the brushes admit.

const MOST_SCATTERS = 24;
const MOST_LINES = 1000;
const MOST_SCATTER_DOTS = 600;

// The dots of one choice are spread a little, so that they do not hide each other.
const spreadShare = (about, row, stride) =>
  about.share(about.read(row) + (about.choices ? 0.3 * (((row.trial * stride) % 1) - 0.5) : 0));

// A line is {row, merit, admitted}. `pointOf` gives its place, or null.
function dotDatasets(lines, pointOf, radius) {
  const [faint, tint] = [colour("grid"), ramp()];
  const dots = evenSample(lines, MOST_SCATTER_DOTS).flatMap((line) => {
    const point = pointOf(line.row);
    return point ? [{ ...point, ...line, trial: line.row.trial }] : [];
  });
  const isCross = ({ row, admitted }) => admitted && row.diverged_at !== null;
  const sound = dots.filter((dot) => !isCross(dot));
  const pointRadius = dots.length > 200 ? 0.6 * radius : radius;
  return [
    {
      data: sound,
      pointRadius,
      backgroundColor: sound.map((dot) => (dot.admitted ? tint(dot.merit ** 2, 0.9) : faint)),
    },
    { data: dots.filter(isCross), pointRadius: pointRadius + 1, ...crosses() },
  ];
}

function scatterCard(name) {
  const chart = plot(`The objective against ${name}`);
  const weight = html("div", { class: "importance" });
  return {
    node: html("div", { class: "scatter" }, html("h3", {}, name), weight, chart.node),
    draw(about, share, lines, objective) {
      const meter = html(
        "div",
        { class: "meter" },
        html("span", { class: "running", style: { width: `${100 * share}%` } }),
      );
      fill(
        weight,
        share == null
          ? hint("Importance needs 8 trials")
          : [meter, hint("importance ", html("b", {}, percent(share)))],
      );
      const pointOf = (row) =>
        about.read(row) !== null &&
        objective.read(row) !== null && { x: spreadShare(about, row, 0.618), y: objective.read(row) };
      chart.draw({
        datasets: dotDatasets(lines, pointOf, 3.5),
        x: dimensionAxis(about, ""),
        y: valueAxis("", objective.log),
        describe: ({ row, y }) => `${exact(y)} at ${cut(valueText(row[about.key]), 60)}`,
      });
    },
  };
}

function pairPanel() {
  const chart = plot("Two parameters, with the objective as the colour");
  const [controls, legend] = [controlBar(), html("div", { class: "legend" })];
  const node = panel("Two parameters together", controls, chart.node, legend);
  chart.node.classList.add("tall");
  return {
    node,
    // The most important parameters come first.
    draw(parameters, lines, objective) {
      node.hidden = parameters.length < 2;
      if (node.hidden) return;
      const [xMenu, x] = axisMenu("across", "x", parameters, parameters[0]);
      const [yMenu, y] = axisMenu(
        "up",
        "y",
        parameters,
        parameters.find((other) => other !== x),
      );
      fill(controls, xMenu, yMenu);
      fill(legend, rampLegend(lines));
      const pointOf = (row) =>
        x.read(row) !== null &&
        y.read(row) !== null && { x: spreadShare(x, row, 0.618), y: spreadShare(y, row, 0.414) };
      chart.draw({
        datasets: dotDatasets(lines, pointOf, 6),
        x: dimensionAxis(x, x.title),
        y: dimensionAxis(y, y.title),
        describe: ({ row }) =>
          [objective, x, y].map(({ key, title }) => `${cut(title, 40)} ${cut(valueText(row[key]), 40)}`),
        none: "No trial has both",
      });
    },
  };
}

function parametersView(firstSummary) {
  const [parallel, pair] = [parallelPanel(), pairPanel()];
  const [controls, grid] = [controlBar(), html("div", { class: "scatters" })];
  const cards = new Map();
  const query = { sort: "rank", sample: MOST_LINES };
  let loaded = {}; // what a brush or a filter does not change

  // Of many trials it has a sample, and a further one of those that are admitted.
  async function load(summary) {
    if (loaded.summary !== summary)
      loaded = { summary, answers: Promise.all([askTrials(query), ask("importance")]) };
    const [{ columns, rows, total }, shares] = await loaded.answers;
    const { conditions } = conditionsIn(columns);
    const more =
      conditions.length > 0 && rows.length < total ? (await askTrials({ ...query, conditions })).rows : [];
    return {
      columns,
      total,
      shares,
      rows: [...new Map([...rows, ...more].map((row) => [row.trial, row])).values()],
    };
  }

  function draw({ columns, rows, total, shares }) {
    const log = Boolean(place().logy);
    const objectives = columns
      .filter(({ role }) => role === "objective")
      .map((column) => dimension({ ...column, log }, rows));
    const parameters = columns
      .filter(({ role }) => role === "parameter")
      .map((column) => dimension(column, rows));
    const scored = rows.filter((row) => row[objectives[0].key] !== null || row.diverged_at !== null);
    scored.sort((a, b) => compare(b.rank, a.rank));
    const last = Math.max(1, ...scored.map(({ rank }) => rank));
    const linesUnder = (brushes) => {
      const tests = conditionsIn(columns, brushes).conditions.map(rowTest);
      return scored.map((row) => ({
        row,
        merit: row.rank === null ? 0 : 1 - (row.rank - 1) / last,
        admitted: tests.every((test) => test(row)),
      }));
    };
    parallel.show(
      [...parameters, ...objectives],
      linesUnder,
      rows.length < total && `A sample of the ${counted(total, "trial")} is drawn`,
    );

    const lines = linesUnder(brushesIn());
    const weighed = [...parameters].sort((a, b) => (shares ? shares[b.key] - shares[a.key] : 0));
    const shown = weighed.slice(0, MOST_SCATTERS);
    for (const { key, title } of shown) if (!cards.has(key)) cards.set(key, scatterCard(title));
    arrange(
      grid,
      shown.map(({ key }) => cards.get(key).node),
    );
    for (const about of shown) cards.get(about.key).draw(about, shares?.[about.key], lines, objectives[0]);
    pair.draw(weighed, lines, objectives[0]);
    fill(controls, toggle("log y", "logy"));
  }

  const method = hint(
    "Importance is the share of the trials' ranking that depends on a parameter, given the others.",
  );
  const scatters = panel(`Each parameter against ${cut(firstSummary.metric, 40)}`, controls, grid, method);
  return compose(
    { node: parallel.node, refresh: loader(load, draw) },
    { node: scatters },
    pair,
    trialsPanel(firstSummary),
  );
}
