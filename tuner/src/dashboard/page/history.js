// The revisions of the code, and what has changed along the way.

function historyView() {
  const revisions = table("Revisions", "No trial has run yet.");
  const changes = table("Changes", "Nothing has changed since the experiment began.");

  function draw(answer, summary) {
    const trials = ({ number, trials: count }) =>
      html(
        "a",
        { href: linkTo({ view: "trials", filter: `Revision=${number}`, state: null, brush: null }) },
        counted(count, "trial"),
      );
    const best = (revision) =>
      revision.best === null
        ? "–"
        : [exact(revision.best), " in ", trialLink(revision.best_trial, `trial ${revision.best_trial}`)];
    const columns = [
      { title: "Revision", value: (revision) => revision.number },
      !summary.job && { title: "Ran last in", value: (revision) => revision.trials, cell: trials },
      summary.metric !== "" && {
        title: `Best ${summary.metric}`,
        value: (revision) => revision.best,
        cell: best,
      },
      {
        title: "Remark",
        wide: true,
        cell: ({ number, outdated }) =>
          outdated > 0
            ? `${counted(outdated, "trial")} only guide the search`
            : number === summary.revision && "the newest",
      },
    ];
    revisions.show(columns, answer.revisions);
    const text = {
      title: "Change or remark",
      wide: true,
      value: (note) => note.text,
      cell: (note) => prose(note.text),
    };
    changes.show([moments("Time", (note) => note.at), text], answer.notes);
  }

  return compose(
    {
      node: panel("Revisions of the code", null, revisions.node),
      refresh: loader(() => ask("history"), draw),
    },
    { node: panel("Along the way", null, changes.node) },
  );
}
