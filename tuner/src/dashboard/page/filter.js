// Reads the filter, the state and the brushes in the address. Each becomes conditions: {column, sign, operand},
// with the `text` that it came from. The sign `~` looks for a word in every column.

const MIRRORED = { "<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!=" };

class FilterMistake extends Error {}

const quoted = (text) => (/^[^\s<>=!"']+$/.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`);
const inTicks = (names) =>
  names
    .slice(0, 30)
    .map((name) => `\`${name}\``)
    .join(", ");

function editDistance(a, b) {
  let costs = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (const letter of a) {
    const above = costs;
    costs = [above[0] + 1];
    for (let j = 0; j < b.length; j++)
      costs.push(Math.min(above[j + 1] + 1, costs[j] + 1, above[j] + (letter === b[j] ? 0 : 1)));
  }
  return costs.at(-1);
}

// What to say after a name that is none of `names`.
function alternatives(name, names) {
  const distance = (other) => editDistance(name.toLowerCase(), other.toLowerCase());
  const [nearest] = [...names].sort((a, b) => distance(a) - distance(b));
  return distance(nearest) <= Math.max(name.length / 3, 1)
    ? `Did you mean \`${nearest}\`?`
    : `There are ${inTicks(names)}.`;
}

// A term is a word, or words with signs between them, as in `0.001 < lr <= 0.01`.
function termsOf(text) {
  const terms = [];
  const tokens = text.matchAll(/(<=|>=|!=|==|<|>|=)|"((?:\\.|[^"\\])*)"?|'([^']*)'|((?:[^\s<>=!]|!(?!=))+)/g);
  for (const [, sign, inDouble, inSingle, bare] of tokens) {
    const last = terms.at(-1);
    const lacksWord = last?.signs.length === last?.words.length;
    if (sign && lacksWord)
      throw new FilterMistake(`\`${sign}\` needs a column before it, as in \`iteration>8\`.`);
    const word = bare ?? inSingle ?? inDouble?.replace(/\\(.)/g, "$1");
    if (sign) last.signs.push(sign === "==" ? "=" : sign);
    else if (last && lacksWord) last.words.push(word);
    else if (bare === "or" || bare === "not")
      throw new FilterMistake(
        `A trial must match every term, so there is no \`${bare}\`. \`!=\` rules a value out.`,
      );
    else if (bare !== "and" && word !== "") terms.push({ words: [word], signs: [] });
  }
  const { words, signs } = terms.at(-1) ?? { words: [""], signs: [] };
  if (signs.length === words.length)
    throw new FilterMistake(`\`${words.at(-1)}${signs.at(-1)}\` needs a value after it.`);
  return terms;
}

const columnNamed = (name, columns) =>
  columns.find(({ title }) => title === name) ??
  columns.find(({ key }) => key === name) ??
  columns.find(({ title }) => title.toLowerCase() === name.toLowerCase());

// The value as the table has it, whatever its case or spacing.
function choiceNamed(operand, column, choices) {
  const plain = (text) => String(text).toLowerCase().replace(/[\s_]/g, "");
  const choice =
    choices.find((one) => one === operand || one === numberIn(operand)) ??
    choices.find(
      (one) =>
        plain(one) === plain(operand) || (column.key === "state" && plain(stateName(one)) === plain(operand)),
    );
  if (choice !== undefined) return String(choice);
  throw new FilterMistake(
    `\`${column.title}\` is never \`${operand}\`. ${alternatives(operand, choices.map(String))}`,
  );
}

function comparison(column, sign, operand) {
  const condition = { column: column.key, sign, operand, text: `${column.title}${sign}${operand}` };
  const choices = column.key === "state" ? TRIAL_STATES : column.choices;
  if (choices && (sign === "=" || sign === "!=")) {
    condition.operand = choiceNamed(operand, column, choices);
  } else if (!column.text && Number.isNaN(numberIn(operand))) {
    throw new FilterMistake(`\`${column.title}${sign}\` needs a number, and \`${operand}\` is none.`);
  }
  // A trial that runs or has failed keeps that state, but it may have diverged too.
  const isDivergence = column.key === "state" && sign === "=" && condition.operand === "diverged";
  return isDivergence ? { ...condition, column: "diverged_at", sign: ">=", operand: "0" } : condition;
}

function termConditions({ words, signs }, columns) {
  if (signs.length === 0) return [{ sign: "~", operand: words[0], text: words[0] }];
  return signs.map((sign, index) => {
    const [left, right] = words.slice(index, index + 2);
    const [first, second] = [columnNamed(left, columns), columnNamed(right, columns)];
    if (first) return comparison(first, sign, right);
    const isReversed = !Number.isNaN(numberIn(left));
    if (second && isReversed) return comparison(second, MIRRORED[sign], left);
    const name = isReversed ? right : left;
    throw new FilterMistake(
      `No column is called \`${name}\`. ${alternatives(
        name,
        columns.map(({ title }) => title),
      )}`,
    );
  });
}

// From a column's key to [low, high], where an open end is infinite. A choice's number is its index.
function brushesIn() {
  const matches = listIn("brush")
    .map((brush) => brush.match(/^(.+):([^:]*):([^:]*)$/s))
    .filter(Boolean);
  const end = (text, open) => (Number.isNaN(numberIn(text)) ? open : Number(text));
  return new Map(matches.map(([, key, low, high]) => [key, [end(low, -Infinity), end(high, Infinity)]]));
}

function brushText(brushes) {
  const end = (number) => (Number.isFinite(number) ? Number(number.toPrecision(7)) : "");
  return listText([...brushes].map(([key, [low, high]]) => `${key}:${end(low)}:${end(high)}`));
}

function brushConditions(brushes, columns) {
  return columns
    .filter(({ key }) => brushes.has(key))
    .flatMap(({ key, title, choices }) => {
      const [low, high] = brushes.get(key);
      const condition = (sign, operand) => ({
        column: key,
        sign,
        operand: String(operand),
        text: `${title}${sign}${valueText(operand)}`,
      });
      if (choices)
        return choices
          .filter((_, index) => index < low || index > high)
          .map((choice) => condition("!=", choice));
      return [low > -Infinity && condition(">=", low), high < Infinity && condition("<=", high)].filter(
        Boolean,
      );
    });
}

// A filter that has a mistake is left out, and the `mistake` says why.
function conditionsIn(columns, brushes = brushesIn()) {
  const { filter = "", state } = place();
  const conditions = brushConditions(brushes, columns);
  try {
    const terms = [...termsOf(filter), ...(state ? [{ words: ["State", state], signs: ["="] }] : [])];
    return { conditions: [...terms.flatMap((term) => termConditions(term, columns)), ...conditions] };
  } catch (error) {
    if (!(error instanceof FilterMistake)) throw error;
    return { conditions, mistake: error.message };
  }
}
