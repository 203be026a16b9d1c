// The address holds the whole view. Controls only amend it, and views read it each time that they refresh.

const MOST_CHOSEN = 20;
// These go along from view to view within an experiment.
const CARRIED = ["filter", "state", "brush", "metrics", "by", "smooth", "logx", "logy"];

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function encoded(fields) {
  const given = Object.entries(fields).filter(
    ([, value]) => value != null && value !== false && value !== "",
  );
  return String(new URLSearchParams(given)).replace(/%2C|%3A|%2F/g, decodeURIComponent);
}

function linkTo(fields) {
  const now = place();
  const { experiment } = { experiment: now.experiment, ...fields };
  const carried = experiment === now.experiment ? CARRIED.map((name) => [name, now[name]]) : [];
  const { view, trial } = fields;
  return `#${encoded({ experiment, view, trial, ...Object.fromEntries(carried), chosen: now.chosen, ...fields })}`;
}

// Changes the view in place, so that Back still leads to the view before.
function amend(fields) {
  history.replaceState(null, "", `#${encoded({ ...place(), ...fields })}`);
  dispatchEvent(new Event("amend"));
}

const listText = (items) => items.map((item) => item.replace(/[%,]/g, encodeURIComponent)).join(",");
const listIn = (name) =>
  (place()[name] ?? "")
    .split(",")
    .filter(Boolean)
    .map((item) => item.replace(/%2[5C]/g, decodeURIComponent));

// A stretch of an axis, or null.
function rangeIn(name) {
  const [from, to] = listIn(name).map(Number);
  return from >= 0 && to > from && Number.isFinite(to) ? { from, to } : null;
}

const rangeText = (range) =>
  range && [range.from, range.to].map((end) => Number(end.toPrecision(9))).join(",");

// A chosen trial is written as its id, after its experiment if there are several.
const choiceOf = (trial, experiment = place().experiment) =>
  experiment == null ? String(trial) : `${experiment}:${trial}`;

function chosenTrials() {
  const matches = listIn("chosen").map((choice) => choice.match(/^(?:(.+):)?(\d+)$/s));
  return matches
    .filter(Boolean)
    .slice(0, MOST_CHOSEN)
    .map(([, experiment, id]) => ({ experiment, trial: Number(id) }));
}

function choose(choice, isChosen) {
  const others = listIn("chosen").filter((other) => other !== choice);
  amend({ chosen: listText(isChosen ? [...others, choice] : others) });
}
