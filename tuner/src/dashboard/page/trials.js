// The table of trials with its filter, and the causes of failure.

const TYPING_PAUSE_MS = 150;

// A trial that runs or has failed may have diverged as well.
const stateBadges = ({ state, diverged_at: divergedAt }) => [
  badge(state),
  divergedAt != null && state !== "diverged" && badge("diverged"),
];

function trialColumn({ key, title, role, text, choices }, summary) {
  const value = (row) => row[key];
  if (key === "state") return { key, title, value, cell: stateBadges };
  if (key === "remark")
    return {
      key,
      title,
      value,
      cell: (row) => html("div", { class: "remark", title: row.remark }, row.remark),
    };
  if (key === "trial") {
    const best = ({ trial }) => trial === summary.best?.trial && html("span", { class: "best" }, "best");
    return { key, title, value, cell: (row) => [trialLink(row.trial), best(row)] };
  }
  if (text || choices) return { key, title, value, cell: (row) => String(row[key] ?? "–") };
  return {
    key,
    ...numbers(title, value, key === "time" ? duration : role === "objective" ? exact : valueText),
  };
}

function trialColumns({ columns, rows }, summary) {
  const isShown = ({ key, hidden }) => !hidden && (key !== "remark" || rows.some((row) => row.remark));
  return [
    { title: "", cell: (row) => tick(row.trial) },
    ...columns.filter(isShown).map((column) => trialColumn(column, summary)),
  ];
}

function trialsPanel(firstSummary) {
  const grid = pagedTable("Trials", firstSummary.metric === "" ? "trial" : "rank");
  const [controls, remarks] = [controlBar(), html("div", { class: "remarks" })];
  const narrow = (fields) => amend({ ...fields, [grid.pageField]: null });
  let columns = null;
  let typing = 0;

  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => target.isConnected && narrow({ filter: target.value }), TYPING_PAUSE_MS);
  }

  async function load() {
    if (columns === null && ["filter", "state", "brush", "trials.sort"].some((field) => place()[field]))
      ({ columns } = await askTrials({ sample: 0 }));
    const { conditions, mistake } = columns ? conditionsIn(columns) : { conditions: [] };
    const query = grid.query();
    if (columns && !columns.some(({ key }) => key === query.sort)) query.sort = "trial";
    return { ...(await askTrials({ conditions, ...query })), conditions, mistake };
  }

  function draw(answer, summary) {
    const { rows, matching, total, conditions, unmet, mistake } = answer;
    ({ columns } = answer);
    const states = [["", "any state"], ...TRIAL_STATES.map((state) => [state, stateName(state)])];
    const offered = rows.slice(0, MOST_CHOSEN);
    const elsewhere = chosenTrials().filter(({ experiment }) => experiment !== place().experiment);
    const chosen = [...elsewhere, ...offered].map(({ trial, experiment }) => choiceOf(trial, experiment));
    fill(
      controls,
      html(
        "span",
        { class: "hint", role: "status" },
        `${matching < total ? `${whole(matching)} of ` : ""}${counted(total, "trial")}`,
      ),
      html("input", {
        type: "search",
        "aria-label": "Filter",
        placeholder: "Filter, such as iteration>8",
        value: place().filter ?? "",
        oninput,
      }),
      menu("State", place().state ?? "", states, (state) => narrow({ state })),
      offered.length > 0 &&
        html(
          "a",
          {
            class: "button",
            href: linkTo({ view: "compare", chosen: listText(chosen.slice(0, MOST_CHOSEN)) }),
          },
          offered.length < matching ? `Compare the top ${offered.length}` : "Compare these",
        ),
    );
    const brushed = brushConditions(brushesIn(), columns).map(({ text }) => text);
    fill(
      remarks,
      mistake &&
        html("p", { class: "mistake", role: "alert" }, prose(`${mistake} The filter is not applied.`)),
      brushed.length > 0 &&
        hint(
          "Brushed: ",
          prose(inTicks(brushed)),
          " ",
          button("Clear", () => narrow({ brush: null }), { class: "link" }),
        ),
    );
    const none =
      unmet === null
        ? "There is no trial yet."
        : `No trial ${unmet > 0 ? "that matches the terms before it " : ""}matches \`${conditions[unmet].text}\`.`;
    grid.show(trialColumns(answer, summary), answer, none);
  }

  return { node: panel("Trials", controls, remarks, grid.node), refresh: loader(load, draw) };
}

function failuresPanel() {
  const grid = table("Failures", "");
  const more = hint();
  const node = Object.assign(panel("Failures by cause", null, grid.node, more), { hidden: true });
  const link = ({ cause, count }) =>
    html(
      "a",
      { href: linkTo({ view: "trials", filter: `Cause=${quoted(cause)}`, state: null, brush: null }) },
      counted(count, "trial"),
    );
  return {
    node,
    refresh({ causes, cause_count: count }) {
      node.hidden = count === 0;
      const columns = [
        { title: "Failed", value: (group) => group.count, cell: link },
        { title: "Cause", wide: true, value: (group) => group.cause },
        {
          title: "First",
          value: (group) => group.first,
          cell: ({ first }) => trialLink(first, `Trial ${first}`),
        },
      ];
      grid.show(columns, causes);
      fill(more, count > causes.length && `And ${counted(count - causes.length, "rarer cause")}.`);
    },
  };
}

const trialsView = (summary) => compose(failuresPanel(), trialsPanel(summary));
