// The queue of a lasting head.

const QUEUE_COLUMNS = [
  {
    title: "Experiment",
    value: (entry) => entry.name,
    cell: ({ name, description, tags }) => [
      html("a", { href: linkTo({ experiment: name }) }, name),
      tags.map((tag) => html("span", { class: "tag" }, cut(tag, 30))),
      Boolean(description) && hint(cut(description, 80)),
    ],
  },
  { title: "State", value: (entry) => entry.state, cell: (entry) => badge(entry.state) },
  {
    title: "Trials",
    value: (entry) => Object.values(entry.trials).reduce((a, b) => a + b, 0),
    cell: (entry) => stateBar(entry.trials),
  },
  { title: "Priority", value: (entry) => entry.priority },
  moments("Submitted", (entry) => entry.submitted_at),
  {
    title: "Remark",
    wide: true,
    value: (entry) => entry.error ?? entry.waiting,
    cell: (entry) => firstLine(entry.error ?? entry.waiting),
  },
];

function queueView() {
  const cards = html("div", { class: "cards" });
  const grid = table("Queue", "Nothing has been submitted. `ratchet submit` adds an experiment.");
  return {
    node: compose({ node: cards }, { node: panel("Queue", null, grid.node) }).node,
    refresh({ entries }) {
      const count = (state) => whole(entries.filter((entry) => entry.state === state).length);
      fill(
        cards,
        ["Running", "Waiting", "Finished", "Failed"].map((title) => card(title, count(title.toLowerCase()))),
      );
      grid.show(QUEUE_COLUMNS, entries);
    },
  };
}
