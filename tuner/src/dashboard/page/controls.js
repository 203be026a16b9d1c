// Controls that show a field of the address, and amend it. Each is made afresh for `fill`.

const checkbox = (isChecked, onToggle, attributes = {}) =>
  html("input", {
    type: "checkbox",
    checked: isChecked && "",
    onchange: ({ target }) => onToggle(target.checked),
    ...attributes,
  });

const toggle = (label, name) =>
  html(
    "label",
    {},
    checkbox(Boolean(place()[name]), (isOn) => amend({ [name]: isOn && 1 })),
    label,
  );

// `options` are [value, text].
function menu(label, value, options, onPick) {
  const option = ([own, text]) => html("option", { value: own, selected: own === value && "" }, text);
  return html(
    "select",
    { "aria-label": label, onchange: ({ target }) => onPick(target.value) },
    options.map(option),
  );
}

// Lets the user put one of the columns on an axis. Returns the menu and that column.
function axisMenu(label, name, columns, fallback) {
  const column = columns.find(({ key }) => key === place()[name]) ?? fallback;
  const titles = distinctLabels(
    columns.map(({ title }) => title),
    28,
  );
  const options = columns.map(({ key }, index) => [key, titles[index]]);
  return [
    html(
      "label",
      {},
      label,
      menu(label, column.key, options, (key) => amend({ [name]: key })),
    ),
    column,
  ];
}

function tick(trial, experiment) {
  const [choice, chosen] = [choiceOf(trial, experiment), listIn("chosen")];
  const isChosen = chosen.includes(choice);
  const isFull = !isChosen && chosen.length >= MOST_CHOSEN;
  return checkbox(isChosen, (isOn) => choose(choice, isOn), {
    "aria-label": `Compare trial ${trial}`,
    title: isFull ? `${MOST_CHOSEN} trials can be compared at once` : "Compare",
    disabled: isFull && "",
  });
}

// The field `name` holds the stretch in view of an axis that runs from 0 to `length`.
function zoomTo(name, length, start, span) {
  const from = clamp(start, 0, Math.max(length - span, 0));
  amend({ [name]: rangeText(span < length ? { from, to: from + Math.max(span, 0.002) } : null) });
}

function zoomButtons(name, length) {
  const { from, to } = rangeIn(name) ?? { from: 0, to: length };
  const mover = (symbol, label, shift, factor) =>
    button(symbol, () => zoomTo(name, length, from + shift * (to - from), factor * (to - from)), {
      "aria-label": label,
      title: label,
    });
  return html(
    "div",
    { class: "joined" },
    mover("‹", "Earlier", -0.5, 1),
    mover("−", "Zoom out", -0.5, 2),
    mover("+", "Zoom in", 0.25, 0.5),
    mover("›", "Later", 0.5, 1),
    button("All", () => amend({ [name]: null })),
  );
}

// Wraps a node so that a drag across it chooses a stretch; `onStretch` gets its ends in pixels. On a touch screen
// a drag scrolls the page instead.
function stretchable(node, onStretch) {
  const band = html("div", { class: "band", hidden: "" });
  function onpointerdown(event) {
    const box = node.getBoundingClientRect();
    if (event.pointerType === "touch" || event.button !== 0 || event.clientX > box.left + node.clientWidth)
      return;
    const ends = ({ clientX }) =>
      [event.clientX, clientX].map((x) => clamp(x - box.left, 0, box.width)).sort((a, b) => a - b);
    const onMove = (last) => {
      const [left, right] = ends(last);
      band.hidden = right - left < 6;
      Object.assign(band.style, { left: `${left}px`, width: `${right - left}px` });
    };
    drag(event, onMove, (last) => {
      if (!band.hidden) onStretch(...ends(last));
      setTimeout(() => (band.hidden = true)); // Until then the band takes the click.
    });
  }
  return html("div", { class: "stage", onpointerdown }, node, band);
}

// The server first reads the model through, since a download that fails cannot say why.
function downloadButton(label, fields, attributes = {}) {
  if (EXPORTED) return null;
  async function download({ target }) {
    const dialog = document.getElementById("dialog");
    target.setAttribute("aria-busy", "true");
    const problem = await ask("model-problem", fields).catch(
      (error) => error.message || "Ratchet no longer answers",
    );
    target.removeAttribute("aria-busy");
    if (problem === null) {
      html("a", { href: addressOf("model", fields), download: "" }).click();
    } else {
      fill(
        dialog,
        html("h2", {}, "The model cannot be downloaded"),
        html("p", {}, problem),
        button("Close", () => dialog.close()),
      );
      dialog.showModal();
    }
  }
  return button(label, download, attributes);
}
