// Shows the view that the address names, and keeps it up to date.

const SHORTEST_PAUSE_MS = 1000;
// The server may share a process with the head, so the page rests this many times as long as an update took.
const REST_FACTOR = 5;

let isHead = null;
let current = null; // {key, view, found, shown}
let answeredAt = null; // Unix time
let updates = 0;
let timer = 0;

// A state that was not final when the server went away is no longer known.
function showHeader(isConnected = true) {
  const { name, state, tabs } = current.found;
  const { experiment, view } = place();
  const up = experiment != null && [
    html("a", { href: linkTo({ experiment: null }) }, "Experiments"),
    html("span", { class: "hint" }, "/"),
  ];
  const isStale = !isConnected && (state === "running" || state === "waiting");
  fill(
    document.getElementById("title"),
    up,
    html("h1", {}, name),
    state && badge(isStale ? "disconnected" : state),
  );
  const tab = ([key, title]) =>
    html(
      "a",
      { href: linkTo({ view: key }), "aria-current": key === (view === "trial" ? "trials" : view) && "page" },
      title,
    );
  fill(document.getElementById("tabs"), tabs().map(tab));
  document.title = `${name} · Ratchet`;
}

function showProblem(error) {
  const isLost = error instanceof Unreachable;
  const since = answeredAt ? `, so this is the state of ${moment(answeredAt)}` : "";
  const text = isLost
    ? prose(
        `Ratchet no longer answers${since}. The page goes on when \`ratchet dashboard\` or the head serves it again.`,
      )
    : error?.message;
  const line = document.getElementById("problem");
  line.hidden = !error;
  fill(line, text);
  if (isLost && current) showHeader(false);
}

// What the address shows: the answer that its view starts from, its header, and how to make it. A view is made
// again when its `kind` changes.
async function lookUp() {
  const { experiment, view, trial } = place();
  const makerIn = (tabs) => (tabs.find(([key]) => key === view) ?? tabs[0])[2];
  // A folder that is still empty may become either.
  const list = experiment == null && isHead !== false ? await ask("queue") : null;
  if (list) {
    const tabs = () => [
      [undefined, "Experiments", list.experiments ? comparisonView : queueView],
      compareTab(),
    ];
    const header = list.experiments
      ? { name: "Comparison" }
      : { name: "Queue", state: list.running ? "running" : "stopped" };
    return { answer: list, ...header, tabs, make: makerIn(tabs()) };
  }

  const summary = await ask("summary");
  if (summary.absent) {
    const make = () => ({
      node: panel("Nothing to show yet", null, hint(summary.absent), hint("This page updates by itself.")),
    });
    return { answer: summary, name: experiment ?? "Waiting", tabs: () => [], make, kind: summary.absent };
  }
  isHead = experiment != null;
  const tabs = () => viewsOf(summary);
  const make = view === "trial" ? () => trialView(Number(trial)) : makerIn(tabs());
  return {
    answer: summary,
    name: summary.name,
    state: summary.state,
    tabs,
    make,
    kind: summary.job && summary.trials,
  };
}

async function showPlace(number) {
  const { experiment, view, trial } = place(); // now, since `hashchange` comes some time after a change
  const found = await lookUp();
  if (number !== updates) return;
  const key = JSON.stringify([experiment, view, trial, found.kind]);
  if (current?.key !== key) {
    resetCharts();
    if (current?.key) scrollTo(0, 0);
    current = { key, view: found.make(found.answer) };
    const main = document.getElementById("view");
    const hadFocus = main.contains(document.activeElement);
    main.replaceChildren(current.view.node);
    if (hadFocus) main.focus({ preventScroll: true });
  }
  const [target, text] = [Object.assign(current, { found }), location.hash + JSON.stringify(found.answer)];
  showHeader();
  if (text !== target.shown || found.state === "running") await target.view.refresh?.(found.answer);
  // A selection holds back the text around it, so the view is not done until that is gone.
  target.shown = getSelection().isCollapsed ? text : null;
  answeredAt = Date.now() / 1000;
}

async function update() {
  clearTimeout(timer);
  const [number, start] = [++updates, performance.now()];
  const error = await showPlace(number).catch((caught) => caught);
  if (number !== updates) return;
  showProblem(error);
  if (EXPORTED) return;
  if (!error) awaitLastCall(update);
  const pause = Math.max(SHORTEST_PAUSE_MS, REST_FACTOR * (performance.now() - start));
  timer = setTimeout(() => document.hidden || update(), pause);
}

// The user has asked for a change, so no selection holds it back.
function dropSelection() {
  if (!document.activeElement.matches("[type=search]")) getSelection().removeAllRanges();
}

addEventListener("amend", () => {
  dropSelection();
  showHeader();
  Promise.resolve(current.view.refresh?.(current.found.answer)).catch(showProblem);
});
addEventListener("hashchange", () => {
  dropSelection();
  if (document.activeElement.matches("[type=search]")) document.activeElement.blur();
  update();
});
document.addEventListener("visibilitychange", () => document.hidden || update());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  if (current) current.key = null;
  update();
});
if (EXPORTED) {
  const isFinal = !["running", "waiting"].includes(EXPORTED.summary.state);
  const text = `Exported on ${moment(EXPORTED.exported_at)}${isFinal ? "" : ", before the experiment had ended. This file does not update"}.`;
  document
    .getElementById(isFinal ? "view" : "problem")
    .after(html("p", { id: "exported", class: isFinal ? "hint" : "banner" }, text));
}
update();
