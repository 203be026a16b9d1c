// The filter of the table of trials.

const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};

// A term such as `lr<0.01` compares a column. Any other must be part of some column's text.
function termTest(term, columns) {
  const [, name, sign, operand] = term.match(/^(.+?)(<=|>=|!=|<|>|=)(.+)$/) ?? [];
  const column =
    columns.find(({ title }) => title === name) ??
    columns.find(({ title }) => title.toLowerCase() === name?.toLowerCase());
  if (!column)
    return (row) =>
      columns.some(({ value }) => valueText(value(row)).toLowerCase().includes(term.toLowerCase()));
  return (row) => {
    const value = column.value(row);
    if (value == null) return false;
    return typeof value === "number"
      ? COMPARISONS[sign](value, Number(operand))
      : COMPARISONS[sign](valueText(value), operand);
  };
}

function filterTest(text, columns) {
  const terms = text
    .replace(/\s*(<=|>=|!=|<|>|=)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const tests = terms.map((term) => termTest(term, columns));
  return (row) => tests.every((test) => test(row));
}
