"""Results as a few lines and a table, in text and in HTML."""

from __future__ import annotations

from collections import Counter
from html import escape
from typing import TYPE_CHECKING, Any

from ._errors import Error

if TYPE_CHECKING:
    from ._results import Results

_MOST_ROWS = 10
_LONGEST_CELL = 40


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return "".join(
        letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text
    )


def _cell(value: Any) -> str:
    text = f"{value:.5g}" if isinstance(value, float) else str(value).replace("\n", " ")
    return printable(text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…")


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{_cell(name)}={_cell(value)}" for name, value in values.items())


def lines_of(results: Results) -> list[str]:
    states = Counter(trial.state.replace("_", " ") for trial in results.trials)
    counts = ", ".join(f"{count} {state}" for state, count in states.most_common()) or "no trials"
    lines = [
        f"{_cell(results.name)}: {results.state} after {results.status['elapsed_seconds']:.1f} s; {counts}"
    ]
    try:
        best = results.best
    except Error:
        return lines
    lines.append(f"Best: trial {best.trial}, {_pairs(best.values)} at iteration {best.iteration}")
    lines.append(f"Config: {_pairs(best.config)}")
    if len(results.front) > 1:
        lines.append(f"The front has {len(results.front)} members")
    return lines


def _table(results: Results) -> list[list[str]]:
    """The trials that run, and then those with the best values. The first row has the headings."""
    sign = -1 if results.mode == "max" else 1
    trials = sorted(
        results.trials,
        key=lambda each: (each.state != "running", each.value is None, sign * (each.value or 0)),
    )[:_MOST_ROWS]
    names = list(dict.fromkeys(name for trial in trials for name in trial.config))
    rows: list[list[Any]] = [["trial", "state", "iteration", results.metric or "", *names]]
    for trial in trials:
        value = "" if trial.value is None else trial.value
        rows.append(
            [trial.id, trial.state, trial.iteration, value, *(trial.config.get(n, "") for n in names)]
        )
    if len(results.trials) > len(trials):
        rows.append(["…", f"{len(results.trials) - len(trials)} more", "", "", *("" for _ in names)])
    return [[_cell(value) for value in row] for row in rows]


def as_text(results: Results) -> str:
    rows = _table(results)
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    return "\n".join([*lines_of(results), "", *table])


def html_block(content: str) -> str:
    """The classes keep a notebook from typesetting whatever stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def as_html(results: Results) -> str:
    headings, *rows = _table(results)

    def row_of(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row_of(row, "td") for row in rows)
    lines = "<br>".join(map(escape, lines_of(results)))
    return html_block(
        f"<p>{lines}</p><table><thead>{row_of(headings, 'th')}</thead><tbody>{body}</tbody></table>"
    )
