// Every worker that the experiment has had.

function workersPanel() {
  const grid = table("Workers", "No worker has joined yet.");
  const unassigned = hint();

  function draw({ workers }, { money }) {
    const optional = (title, field, more) =>
      workers.some((worker) => worker[field]) && { title, value: (worker) => worker[field], ...more };
    const columns = [
      { title: "Worker", value: (worker) => worker.name },
      { title: "Health", value: (worker) => worker.state, cell: (worker) => badge(worker.state) },
      optional("Host", "host"),
      optional("Type", "type"),
      optional("Zone", "zone"),
      numbers("Running", (worker) => worker.running),
      numbers("Trials", (worker) => worker.trials),
      numbers("Failures", (worker) => worker.failures),
      workers.some((worker) => worker.money > 0) && numbers("Money", (worker) => worker.money),
      optional("Reason", "reason", { wide: true }),
    ];
    grid.show(
      columns,
      [...workers].sort((a, b) => b.attached - a.attached),
    );
    const rest = money - workers.reduce((sum, worker) => sum + worker.money, 0);
    fill(
      unassigned,
      rest > money / 1000 &&
        `Another ${short(rest, 3)} was spent on machines before their workers joined or after they left.`,
    );
  }

  return { node: panel("Workers", null, grid.node, unassigned), refresh: loader(() => ask("workers"), draw) };
}

const workersView = () =>
  compose(cardsPanel([timeCard, moneyCard, deadlineCard, mirrorCard]), workersPanel());
