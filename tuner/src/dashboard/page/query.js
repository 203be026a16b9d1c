// Filters, sorts and pages rows. An exported file answers its own questions about trials with this, as the server
// does with table_query.cpp.

const PAGE_ROWS = 50;
const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};

const numberIn = (text) => (/^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN);
const lower = (text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

// A row is an object with a cell for each column's key.
function rowTest({ column, sign, operand }) {
  const [number, word] = [numberIn(operand), lower(operand)];
  const hasWord = (cell) => (typeof cell === "string" ? lower(cell).includes(word) : cell === number);
  if (sign === "~") return (row) => Object.values(row).some(hasWord);
  return ({ [column]: cell }) =>
    cell != null && COMPARISONS[sign](cell, typeof cell === "string" ? operand : number);
}

// Numbers come before text. What is missing comes last, whichever way the rest is sorted.
function compare(a, b, isDescending) {
  if (a == null || b == null) return (a == null) - (b == null);
  const order = (typeof a === "string") - (typeof b === "string") || (a > b) - (a < b);
  return isDescending ? -order : order;
}

function pageOf(rows, wanted) {
  const page = clamp(wanted, 0, Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0));
  return { page, matching: rows.length, rows: rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS) };
}

function evenSample(items, most) {
  if (items.length <= most) return items;
  return Array.from(
    { length: most },
    (_, i) => items[i && Math.floor((i * (items.length - 1)) / (most - 1))],
  );
}

function answerQuery(all, { conditions = [], sort = "trial", descending, page = 0, sample }) {
  let rows = [...all.rows];
  let unmet = null;
  conditions.forEach((condition, index) => {
    if (rows.length === 0) return;
    rows = rows.filter(rowTest(condition));
    if (rows.length === 0) unmet = index;
  });
  rows.sort((a, b) => compare(a[sort], b[sort], descending));
  return { ...all, unmet, ...pageOf(rows, page), ...(sample != null && { rows: evenSample(rows, sample) }) };
}
