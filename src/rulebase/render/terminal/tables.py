"""The library's frames as tables, and a model's sizes and settings."""

import math
from collections.abc import Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from rulebase._core.messages import counted, spelt, window_text
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import BARS, Paragraph, Phrase, Row, TextTable, View, facts, heading

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase.render.summary import Entry, ModelSummary

_GENERATORS_SHOWN, _IDS_SHOWN, _MEMBERS_SHOWN = 5, 12, 5


def _figures(row: Mapping[str, Any], measures: Sequence[str]) -> list[str]:
    return [words.figure(name, row[name]) for name in measures]


def _measures(frame: "DataFrame") -> list[str]:
    return [name for name, kind in frame.schema.items() if kind.is_numeric()]


def rules(frame: "DataFrame") -> TextTable:
    measures = _measures(frame)
    rows = [Row(_figures(row, measures), words.rule(row)) for row in frame.iter_rows(named=True)]
    return TextTable([*measures, "rule"], rows)


def findings(summary: "ModelSummary") -> View:
    view, numbers = heading(summary.heading), count(1)
    for section in summary.sections:
        view += heading(section.heading) if section.heading else []
        view.append(TextTable((), [_finding(next(numbers), entry) for entry in section.entries]))
    return view


def _finding(number: int, entry: "Entry") -> Row:
    family = [[*entry.opening.split(), *words.itemset(entry.family, _MEMBERS_SHOWN)]] if entry.family else []
    rule = [[*entry.example.split(), *words.rule(entry._asdict())]] if entry.shows_rule else []
    first, *rest = *family, *rule, entry.sentence.split(" ")
    return Row([f"{number}."], first, rest)


def measures_of_rule(frame: "DataFrame") -> TextTable:
    figures = frame.select(_measures(frame)).row(0, named=True)
    return facts({name: words.figure(name, value) for name, value in figures.items()})


def scores(frame: "DataFrame") -> TextTable:
    measures = [name for name in frame.columns if f"test_{name}" in frame.columns and name != "support"]
    rows = [
        Row(
            [words.step(words.figure(name, row[name]), words.figure(name, row[f"test_{name}"])) for name in measures],
            words.rule(row),
        )
        for row in frame.iter_rows(named=True)
    ]
    return TextTable([*measures, "rule"], rows)


def sparklines(frame: "DataFrame") -> TextTable:
    """Each column as a line of bars, all on one scale. Only zero has no bar."""
    highest = max(max(column) for column in frame) or 1
    bars = {column.name: [BARS[math.ceil((len(BARS) - 1) * (each / highest))] for each in column] for column in frame}
    return facts({name: "".join(line) for name, line in bars.items()})


def periods(frame: "DataFrame") -> TextTable:
    measures = frame.columns[1:]
    rows = [Row([str(row["period"]), *_figures(row, measures)], []) for row in frame.iter_rows(named=True)]
    return TextTable([*frame.columns, ""], rows)


def itemsets(frame: "DataFrame") -> TextTable:
    """Of itemsets, concepts or transactions: the figures, the items, and what else there is below them."""
    ids = ["id"] if "id" in frame.columns else []
    measures = [name for name in ("weight", "count", "support", "stability") if name in frame.columns]
    rows = [
        Row([str(row[name]) for name in ids] + _figures(row, measures), words.itemset(row["items"]), _notes(row))
        for row in frame.iter_rows(named=True)
    ]
    return TextTable([*ids, *measures, "items"], rows)


def _notes(concept: Mapping[str, Any]) -> list[Phrase]:
    notes: list[Phrase] = []
    # A concept that is its own generator needs no note.
    if (generators := concept.get("generators")) and generators != [concept["items"]]:
        notes += [["  generator:", *words.itemset(each)] for each in generators[:_GENERATORS_SHOWN]]
        if more := len(generators) - len(notes):
            notes.append([f"  and {more:,} more, which --output writes"])
    if "extent" in concept:
        notes.append(["  extent:", *words.itemset(concept["extent"], _IDS_SHOWN)])
    return notes


def summary(info: Mapping[str, Any]) -> list[Paragraph]:
    data = f"{counted(info['transactions'], 'transaction')} with {counted(info['items'], 'item')}"
    window = "" if info["window"] is None else f", in a window of {window_text(info['window'])}"
    # At count 0 the generators are not counted, since the bottom concept can have very many.
    generators = "" if info["min_count"] == 0 else f" and {counted(info['generators'], 'generator')}"
    lattice = f"{counted(info['concepts'], 'concept')}{generators}"
    return [Paragraph(f"{data}{window}."), Paragraph(f"{lattice} at {threshold(info)}.")]


def details(info: Mapping[str, Any]) -> View:
    names = ("transactions", "items", "concepts", "generators", "occurring_generators")
    sizes = {name.replace("_", " "): f"{info[name]:,}" for name in names if info.get(name) is not None}
    settings = {
        "threshold": threshold(info),
        "window": "none" if info["window"] is None else window_text(info["window"]),
        "size limit": f"{info['max_size']:,}",
        **({"rows in": info["rows_in"]} if "rows_in" in info else {}),
    }
    as_typed = [spelt(name, value) for name, value in info["reading"].items()]
    return [facts({**sizes, **settings, "reading": as_typed or "no options"})]


def threshold(info: Mapping[str, Any]) -> str:
    text = str(info["threshold"])
    return f"{text} (count {info['min_count']:,})" if text.startswith("min support") else text
