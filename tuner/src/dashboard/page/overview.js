// An experiment's first page. A batch job is one trial, so its page is that trial's.

function overviewView(summary) {
  if (summary.job)
    return compose(cardsPanel(), timelinePanel(), summary.trials > 0 && trialView(0, { bare: true }));
  const charts = summary.metric === "" ? curvesPanel() : beside(curvesPanel(), progressPanel());
  return compose(cardsPanel(), charts, timelinePanel());
}

// The views that an experiment has, as [name in the address, title, maker].
function viewsOf(summary) {
  return [
    [undefined, "Overview", overviewView],
    !summary.job && ["trials", "Trials", trialsView],
    summary.varies && summary.metric !== "" && ["parameters", "Parameters", parametersView],
    ["timeline", "Timeline", timelineView],
  ].filter(Boolean);
}
