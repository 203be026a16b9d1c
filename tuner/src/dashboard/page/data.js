// The page's answers: from the server, or from inside an exported file.

const EXPORTED = JSON.parse(document.getElementById("answers").textContent || "null");
const TOKEN = new URLSearchParams(location.search).get("token");
const LONGEST_PRESS_MS = 3000;

class Unreachable extends Error {}

// A list goes as the fields `name.0`, `name.1` and so on.
function addressOf(path, fields = {}) {
  const flat = Object.entries({ token: TOKEN, experiment: place().experiment, ...fields }).flatMap(
    ([name, value]) =>
      Array.isArray(value) ? value.map((item, index) => [`${name}.${index}`, item]) : [[name, value]],
  );
  return `${path}?${new URLSearchParams(flat.filter(([, value]) => value != null && value !== false))}`;
}

function exportedAnswer(path, { trial, trials, metrics }) {
  if (path === "summary") return { ...EXPORTED.summary, metrics: EXPORTED.metrics };
  if (path === "curves") {
    const drawn = EXPORTED.curves.curves;
    const curves = trials
      ? [...drawn, ...EXPORTED.other_curves.curves].filter((c) => trials.includes(c.trial))
      : drawn;
    const seriesOf = (curve) => metrics.map((name) => curve.series[EXPORTED.metrics.indexOf(name)] ?? []);
    return { curves: curves.map((curve) => ({ ...curve, series: seriesOf(curve) })) };
  }
  if (trial == null) return EXPORTED[path] ?? null;
  if (!EXPORTED.pages[trial]) throw new Error(`there is no trial ${trial}`);
  return EXPORTED.pages[trial][path === "log" ? 1 : 0];
}

// Answers wait while the pointer is pressed, so that nothing moves between a press and its click.
let press = null;
addEventListener("pointerdown", () => {
  press = new Promise((release) => {
    for (const type of ["pointerup", "pointercancel"])
      addEventListener(type, () => setTimeout(release), { once: true });
    setTimeout(release, LONGEST_PRESS_MS); // a menu that opens takes the release for itself
  });
});

async function ask(path, fields = {}) {
  if (EXPORTED) return exportedAnswer(path, fields);
  const lost = () => Promise.reject(new Unreachable());
  const response = await fetch(addressOf(path, fields)).catch(lost);
  const text = await response.text().catch(lost);
  if (!response.ok) throw new Error(text);
  await press;
  return JSON.parse(text);
}

function withNamedCells(answer) {
  const named = (cells) => Object.fromEntries(answer.columns.map(({ key }, index) => [key, cells[index]]));
  return { ...answer, rows: answer.rows.map(named) };
}

const EXPORTED_TRIALS = EXPORTED && withNamedCells(EXPORTED.trials);

async function askTrials(query) {
  if (EXPORTED) return answerQuery(EXPORTED_TRIALS, query);
  const { conditions = [], ...rest } = query;
  const [columns, signs, operands] = ["column", "sign", "operand"].map((part) =>
    conditions.map((one) => one[part]),
  );
  return withNamedCells(await ask("trials", { ...rest, columns, signs, operands }));
}

// Makes a `refresh` that loads and then draws, but never draws what a later call has overtaken.
function loader(load, draw) {
  let begun = 0;
  let drawn = 0;
  return async (summary) => {
    const number = ++begun;
    const answer = await load(summary);
    if (number < drawn) return;
    drawn = number;
    draw(answer, summary);
  };
}

// When its server is about to end, the page gets a last call and the time to update. A browser allows few
// connections to one server, so its tabs wait for the call in turn.
let awaitsLastCall = false;
async function awaitLastCall(onCall) {
  if (awaitsLastCall) return;
  awaitsLastCall = true;
  const over = new AbortController();
  await navigator.locks.request("last call", async () => {
    const response = await fetch(addressOf("last-call"), { signal: over.signal }).catch(() => null);
    if (response?.ok) await onCall();
    over.abort();
  });
  awaitsLastCall = false;
}
