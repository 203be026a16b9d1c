// A table that sorts by any column, and shows a page of rows at a time.
// A column is {title, value(row), cell(row) if it is not the value's text, numeric}.

const PAGE_ROWS = 50;

// What is missing comes last, whichever way the rest is sorted.
function compare(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  const [first, second] = [valueText(a), valueText(b)];
  return direction * ((first > second) - (first < second));
}

function table(name, { none = "None", by = null, direction = 1 } = {}) {
  const grid = html("table", { "aria-label": name });
  const pager = html("div", { class: "pager" });
  let columns = [];
  let rows = [];
  let page = 0;

  function heading(column, index) {
    const sort = () => {
      [by, direction, page] = [index, by === index ? -direction : 1, 0];
      draw();
    };
    const order = by === index && (direction > 0 ? "ascending" : "descending");
    const attributes = { scope: "col", class: column.numeric && "number", "aria-sort": order };
    return html("th", attributes, button(cut(column.title, 40), sort, { "data-key": `column ${index}` }));
  }

  function cell(column, row) {
    const content = column.cell ? column.cell(row) : cut(valueText(column.value(row)), 60);
    return html("td", { class: column.numeric ? "number" : column.wide && "wide" }, content);
  }

  function turner(label, step, possible) {
    const turn = () => {
      page += step;
      draw();
    };
    return button(label, turn, { "data-key": label, "aria-disabled": !possible && "true" });
  }

  function draw() {
    const { value } = columns[by] ?? {};
    const sorted = value ? [...rows].sort((a, b) => compare(value(a), value(b), direction)) : rows;
    const last = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
    page = clamp(page, 0, last);
    const first = page * PAGE_ROWS;
    const shown = sorted.slice(first, first + PAGE_ROWS);
    const body = shown.map((row) =>
      html(
        "tr",
        {},
        columns.map((column) => cell(column, row)),
      ),
    );
    fill(
      grid,
      rows.length > 0 && [html("thead", {}, html("tr", {}, columns.map(heading))), html("tbody", {}, body)],
    );
    const range = hint(`${whole(first + 1)}–${whole(first + shown.length)} of ${whole(rows.length)}`);
    fill(
      pager,
      rows.length === 0 && hint(none),
      last > 0 && [range, turner("Previous", -1, page > 0), turner("Next", 1, page < last)],
    );
  }

  return {
    node: html("div", {}, html("div", { class: "scroller" }, grid), pager),
    show(newColumns, newRows) {
      [columns, rows] = [newColumns, newRows];
      draw();
    },
  };
}

// A column of numbers that `format` writes.
function numbers(title, value, format = short) {
  return { title, value, numeric: true, cell: (row) => (value(row) == null ? "–" : format(value(row))) };
}
