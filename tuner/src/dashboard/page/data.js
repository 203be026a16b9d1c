// Where the page is, and its answers: from the server, or from inside an exported file.

const EXPORTED = JSON.parse(document.getElementById("answers").textContent || "null");
const TOKEN = new URLSearchParams(location.search).get("token");

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const present = (fields) => Object.entries(fields).filter(([, value]) => value != null);
const linkTo = (fields) => `#${new URLSearchParams(present({ experiment: place().experiment, ...fields }))}`;
const addressOf = (path, fields) =>
  `${path}?${new URLSearchParams(present({ token: TOKEN, experiment: place().experiment, ...fields }))}`;

function exportedAnswer(path, { metric, trial }) {
  const lookUp = (key) => new Map(EXPORTED[path]).get(key);
  if (path === "summary") return { ...EXPORTED.summary, metrics: EXPORTED.curves.map(([name]) => name) };
  if (path === "curves")
    return {
      ...lookUp(metric),
      curves: lookUp(metric).curves.filter((curve) => trial == null || curve.trial === trial),
    };
  if (trial == null) return EXPORTED[path] ?? null;
  if (lookUp(trial)) return lookUp(trial);
  throw new Error(`This file has no page for trial ${trial}. \`ratchet dashboard\` has one for every trial.`);
}

async function ask(path, fields = {}) {
  if (EXPORTED) return exportedAnswer(path, fields);
  const response = await fetch(addressOf(path, fields)).catch(() => {
    throw new Error(
      "Ratchet no longer answers, so this is the last that it showed. `ratchet dashboard` serves it again.",
    );
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function showProblem(error) {
  const line = document.getElementById("problem");
  line.hidden = !error;
  fill(line, error?.message);
}

// Makes an `ask` for one reader, which never hands on an answer that a later one has overtaken.
function asker(path, onAnswer) {
  let asked = 0;
  let answered = 0;
  return async (fields) => {
    const number = ++asked;
    const answer = await ask(path, fields);
    if (number < answered) return;
    answered = number;
    onAnswer(answer);
  };
}
