// The front among all trials, with the limits. A member can be picked, and its model downloaded.

const memberKey = ({ trial, iteration }) => `${trial}:${iteration}`;

function memberDownload(member, label, attributes) {
  const { trial, iteration, has_model: hasModel } = member;
  if (EXPORTED) return hasModel ? "saved" : "not saved";
  return hasModel ? downloadButton(label, { trial, iteration }, attributes) : "not saved";
}

function limitMarks(limits, axisName, metric) {
  const mark = (at, beyond, sign) =>
    at !== null && { axis: axisName, at, beyond, label: `${cut(metric, 24)} ${sign} ${short(at)}` };
  const own = limits.filter((limit) => limit.metric === metric);
  return own
    .flatMap((limit) => [mark(limit.at_most, "max", "≤"), mark(limit.at_least, "min", "≥")])
    .filter(Boolean);
}

const limitsText = (limits) =>
  limits.flatMap(({ metric }) => limitMarks(limits, null, metric).map(({ label }) => label)).join(" or ");

function frontView() {
  const chart = plot("The front, among all trials");
  const [controls, legend, picked] = [controlBar(), html("div", { class: "legend" }), html("div")];
  const [grid, more] = [table("Members", "No result is within the limits yet."), hint()];
  chart.node.classList.add("tall");

  function drawChart(members, pick, { columns, rows }, summary) {
    const aims = columns.filter(({ role }) => role === "objective");
    const [xMenu, x] = axisMenu("across", "x", aims, aims[1] ?? aims[0]);
    const [yMenu, y] = axisMenu("up", "y", aims, aims[0]);
    const [logX, logY] = [Boolean(place().logx), Boolean(place().logy)];
    const drawable = (points) =>
      points.filter(
        (point) => point.x != null && point.y != null && (!logX || point.x > 0) && (!logY || point.y > 0),
      );
    const dots = (test) =>
      drawable(rows.filter(test).map((row) => ({ x: row[x.key], y: row[y.key], trial: row.trial })));
    const pointOf = (member) => ({
      x: member.values[x.title],
      y: member.values[y.title],
      trial: member.trial,
      member: memberKey(member),
    });
    const [diverged, tint] = [dots((row) => row.diverged_at !== null), colour("series-0")];
    const outside = dots((row) => row.diverged_at === null && row.outside_limits);
    const marks = [...limitMarks(summary.limits, "x", x.title), ...limitMarks(summary.limits, "y", y.title)];
    const including = (name) => marks.filter((one) => one.axis === name).map(({ at }) => at);
    const isCurve = summary.further.length === 1 && aims.indexOf(x) + aims.indexOf(y) === 1;
    chart.draw({
      datasets: [
        {
          data: drawable(pick ? [pointOf(pick)] : []),
          pointRadius: 9,
          pointHoverRadius: 9,
          pointBorderWidth: 2,
          borderColor: tint,
          backgroundColor: "transparent",
        },
        {
          data: drawable(members.map(pointOf)).sort((a, b) => a.x - b.x),
          showLine: isCurve,
          borderWidth: 1.5,
          pointBorderWidth: 0,
          pointRadius: 4.5,
          borderColor: tint,
          backgroundColor: tint,
        },
        {
          data: dots((row) => row.diverged_at === null && !row.outside_limits),
          pointRadius: rows.length > 200 ? 2 : 3.5,
          backgroundColor: colour("curve"),
        },
        { data: outside, pointRadius: 3, pointBorderWidth: 1, borderColor: colour("curve"), backgroundColor: "transparent" },
        { data: diverged, pointRadius: 4, ...crosses() },
      ],
      x: valueAxis(x.title, logX, undefined, including("x")),
      y: valueAxis(y.title, logY, undefined, including("y")),
      marks,
      describe: (point) => [`${cut(y.title, 40)} ${exact(point.y)}`, `${cut(x.title, 40)} ${exact(point.x)}`],
      onPick: (point) => (point.member ? amend({ member: point.member }) : openTrial(point)),
    });
    fill(controls, xMenu, yMenu, toggle("log x", "logx"), toggle("log y", "logy"));
    fill(
      legend,
      legendKey("series-0", "on the front; click one to pick it", "dot"),
      legendKey("curve", "a trial", "dot"),
      outside.length > 0 && html("span", {}, html("b", {}, "○"), `a trial that misses ${limitsText(summary.limits)}`),
      diverged.length > 0 && crossKey("diverged"),
      marks.length > 0 && legendKey("beyond", "outside the limits", "area"),
    );
  }

  function draw([{ members, count }, trials], summary) {
    const pick = members.find((member) => memberKey(member) === place().member) ?? members[0];
    drawChart(members, pick, trials, summary);
    const names = Object.keys(pick?.values ?? {});
    fill(
      picked,
      pick
        ? [
            html(
              "p",
              { class: "figure" },
              trialLink(pick.trial, `Trial ${pick.trial}`),
              aside(pick.runs > 1 ? `means of ${pick.runs} runs` : `at iteration ${pick.iteration}`),
            ),
            facts([...names.map((name) => [name, exact(pick.values[name])]), ["config", pick.config]]),
            html(
              "p",
              { class: "action" },
              EXPORTED || !pick.has_model ? "Its model is " : null,
              memberDownload(pick, "Download this model", { class: "primary" }),
            ),
          ]
        : hint(prose(summary.why_no_best ?? "")),
    );
    const columns = [
      { title: "", cell: (member) => tick(member.trial) },
      {
        title: "Trial",
        value: (member) => member.trial,
        cell: (member) => [trialLink(member.trial), member.diverged_at !== null && [" ", badge("diverged")]],
      },
      numbers("Iteration", (member) => member.iteration),
      ...names.map((name) => numbers(name, (member) => member.values[name], exact)),
      summary.repeats && numbers("Runs", (member) => member.runs),
      { title: "Config", wide: true, value: (member) => member.config },
      { title: "Model", cell: (member) => memberDownload(member, "Download", { class: "link" }) },
    ];
    grid.show(columns, members);
    fill(
      more,
      count > members.length && `These are ${whole(members.length)} of ${counted(count, "member")}.`,
    );
  }

  const load = () => Promise.all([ask("front"), askTrials({ sort: "rank", sample: MOST_LINES })]);
  return compose(
    beside(
      { node: panel("The front", controls, chart.node, legend), refresh: loader(load, draw) },
      { node: panel("Picked", null, picked) },
    ),
    { node: panel("Members of the front", null, grid.node, more) },
  );
}
