// Shows the view that the address names, and keeps it up to date.

const SHORTEST_PAUSE_MS = 1000;
// The server may share a process with the head, so the page rests this many times as long as an update took.
const REST_FACTOR = 5;

let isHead = null;
let current = null; // {key, view, shown}
let updates = 0;
let timer = 0;

function showHeader(name, state, tabs) {
  const { experiment, view } = place();
  const queue = experiment != null && [
    html("a", { href: "#" }, "Experiments"),
    html("span", { class: "hint" }, "/"),
  ];
  fill(document.getElementById("title"), queue, html("h1", {}, name), state && badge(state));
  const tab = ([key, title]) =>
    html(
      "a",
      { href: linkTo({ view: key }), "aria-current": key === (view === "trial" ? "trials" : view) && "page" },
      title,
    );
  fill(document.getElementById("tabs"), tabs.map(tab));
  document.title = `${name} · Ratchet`;
}

// What the address shows: the answer that its view starts from, and how to make that view.
async function lookUp() {
  const { experiment, view, trial } = place();
  // A folder that is still empty may become either.
  const queue = experiment == null && isHead !== false ? await ask("queue") : null;
  if (queue?.experiments) return { answer: queue, header: ["Comparison", null, []], make: comparisonView };
  if (queue)
    return { answer: queue, header: ["Queue", queue.running ? "running" : "stopped", []], make: queueView };

  const summary = await ask("summary");
  if (summary.absent) {
    const make = () => ({
      node: panel("Nothing to show yet", [], hint(summary.absent), hint("This page updates by itself.")),
    });
    return { answer: summary, header: [experiment ?? "Waiting", null, []], make, kind: summary.absent };
  }
  isHead = experiment != null;
  const views = viewsOf(summary);
  const make =
    view === "trial" ? () => trialView(Number(trial)) : (views.find(([key]) => key === view) ?? views[0])[2];
  return {
    answer: summary,
    header: [summary.name, summary.state, views],
    make,
    kind: summary.job && summary.trials,
  };
}

async function show(number) {
  const { answer, header, make, kind } = await lookUp();
  if (number !== updates) return;
  showHeader(...header);
  const key = `${location.hash} ${kind}`;
  if (current?.key !== key) {
    resetCharts();
    current = { key, view: make(answer) };
    const main = document.getElementById("view");
    const hadFocus = main.contains(document.activeElement);
    main.replaceChildren(current.view.node);
    if (hadFocus) main.focus({ preventScroll: true });
  }
  const [target, text] = [current, JSON.stringify(answer)];
  if (text === target.shown && answer.state !== "running") return;
  await target.view.refresh?.(answer);
  target.shown = text;
}

async function update() {
  clearTimeout(timer);
  const [number, start] = [++updates, performance.now()];
  const error = document.hidden && current ? null : await show(number).catch((caught) => caught);
  if (number !== updates) return;
  showProblem(error);
  if (!EXPORTED)
    timer = setTimeout(update, Math.max(SHORTEST_PAUSE_MS, REST_FACTOR * (performance.now() - start)));
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  update();
});
document.addEventListener("visibilitychange", update);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  current = null;
  update();
});
update();
