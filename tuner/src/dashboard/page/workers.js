// Every worker that the experiment has had.

function workersPanel() {
  const grid = table("Workers", "No worker has joined yet.");

  function draw({ workers }) {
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
      optional("Reason", "reason", { wide: true }),
    ];
    grid.show(
      columns,
      [...workers].sort((a, b) => b.attached - a.attached),
    );
  }

  return { node: panel("Workers", null, grid.node), refresh: loader(() => ask("workers"), draw) };
}

const workersView = () =>
  compose(cardsPanel([timeCard, moneyCard, deadlineCard, mirrorCard]), workersPanel());
