// An experiment's first page. A batch job is one trial, so its page is that trial's.

function overviewView(summary) {
  const cards = cardsPanel([bestCard, trialsCard, timeCard, lostCard, moneyCard, deadlineCard, mirrorCard]);
  if (summary.job) return compose(cards, timelinePanel(), summary.trials > 0 && trialView(0, { bare: true }));
  const charts = beside(curvesPanel(overviewCurves), summary.metric !== "" && progressPanel());
  return compose(cards, charts, failuresPanel(), timelinePanel());
}

function compareTab() {
  const count = chosenTrials().length;
  return ["compare", ["Compare", count > 0 && html("span", { class: "count" }, String(count))], chosenView];
}

// The views that an experiment has, as [name in the address, title, maker].
function viewsOf(summary) {
  return [
    [undefined, "Overview", overviewView],
    !summary.job && ["trials", "Trials", trialsView],
    !summary.job && compareTab(),
    summary.varies && summary.metric !== "" && ["parameters", "Parameters", parametersView],
    summary.further.length + summary.limits.length > 0 && ["front", "Front", frontView],
    summary.repeats && ["repeats", "Repeats", repeatsView],
    ["timeline", "Timeline", timelineView],
    ["workers", "Workers", workersView],
    ["history", "History", historyView],
  ].filter(Boolean);
}
