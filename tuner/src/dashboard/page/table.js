// Tables that sort by any column, and show a page of rows at a time. Both are in the address.
// A column is {title, value(row), cell(row) if it is not the value's text, key if not its title, numeric, wide}.

const keyOf = (column) => column.key ?? column.title;

// Its rows come sorted and paged. `order` is the key to sort by at first, after a `-` if descending.
function pagedTable(name, firstOrder = "") {
  const [orderField, pageField] = ["sort", "page"].map((field) => `${name.toLowerCase()}.${field}`);
  const grid = html("table", { "aria-label": name });
  const pager = html("div", { class: "pager" });

  function query() {
    const { [orderField]: order = firstOrder, [pageField]: page } = place();
    const descending = order.startsWith("-");
    return {
      sort: order.slice(descending ? 1 : 0),
      descending,
      page: Math.max(parseInt(page, 10) - 1 || 0, 0),
    };
  }

  function heading(column, label) {
    const { sort, descending } = query();
    const isSorted = sort === keyOf(column);
    const order = isSorted && (descending ? "descending" : "ascending");
    const resort = () =>
      amend({ [orderField]: `${isSorted && !descending ? "-" : ""}${keyOf(column)}`, [pageField]: null });
    const attributes = { scope: "col", class: column.numeric && "number", "aria-sort": order };
    return html("th", attributes, column.value ? button(label, resort, { title: column.title }) : label);
  }

  function cell(column, row) {
    const content = column.cell ? column.cell(row) : valueText(column.value(row));
    const isWide = column.wide || (typeof content === "string" && content.length > 40);
    return html("td", { class: column.numeric ? "number" : isWide && "wide" }, content);
  }

  function show(columns, { rows, matching, page }, none) {
    const labels = distinctLabels(
      columns.map(({ title }) => title),
      30,
    );
    const top = html(
      "tr",
      {},
      columns.map((column, index) => heading(column, labels[index])),
    );
    const body = rows.map((row) =>
      html(
        "tr",
        {},
        columns.map((column) => cell(column, row)),
      ),
    );
    fill(grid, rows.length > 0 && [html("thead", {}, top), html("tbody", {}, body)]);
    const first = page * PAGE_ROWS;
    const turner = (label, step, isPossible) =>
      button(label, () => isPossible && amend({ [pageField]: page + 1 + step }), {
        "aria-disabled": !isPossible && "true",
      });
    fill(
      pager,
      matching === 0 && hint(prose(none)),
      matching > PAGE_ROWS && [
        hint(`${whole(first + 1)}–${whole(first + rows.length)} of ${whole(matching)}`),
        turner("Previous", -1, page > 0),
        turner("Next", 1, first + PAGE_ROWS < matching),
      ],
    );
  }

  return { node: html("div", {}, html("div", { class: "scroller" }, grid), pager), query, show, pageField };
}

// It gets all of its rows.
function table(name, none, firstOrder) {
  const paged = pagedTable(name, firstOrder);
  return {
    node: paged.node,
    show(maybeColumns, rows) {
      const [columns, { sort, descending, page }] = [maybeColumns.filter(Boolean), paged.query()];
      const value = columns.find((column) => keyOf(column) === sort)?.value;
      const sorted = value ? [...rows].sort((a, b) => compare(value(a), value(b), descending)) : rows;
      paged.show(columns, pageOf(sorted, page), none);
    },
  };
}

// A column of numbers that `format` writes.
function numbers(title, value, format = short) {
  return { title, value, numeric: true, cell: (row) => (value(row) == null ? "–" : format(value(row))) };
}

const moments = (title, value) => ({ title, value, cell: (row) => moment(value(row)) });
