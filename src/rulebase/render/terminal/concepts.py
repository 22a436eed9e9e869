"""Concepts as a table, with their generators and extents as notes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulebase.render.terminal import words
from rulebase.render.terminal.layout import Phrase, Row, Table

if TYPE_CHECKING:
    from polars import DataFrame

_GENERATORS_SHOWN = 5
_IDS_SHOWN = 12


def concepts_table(frame: "DataFrame") -> Table:
    measures = [name for name in ("count", "support", "stability") if name in frame.columns]
    rows = [
        Row(
            [str(row["id"]), *(words.figure(name, row[name]) for name in measures)],
            words.itemset(row["items"]),
            _generators(row) + _extent(row),
        )
        for row in frame.iter_rows(named=True)
    ]
    return Table(["id", *measures, "items"], rows)


def _generators(concept: Mapping[str, Any]) -> list[Phrase]:
    """A concept that is its own generator needs no note."""
    generators = concept.get("generators") or []
    if generators == [concept["items"]]:
        return []
    notes: list[Phrase] = [["  generator:", *words.itemset(each)] for each in generators[:_GENERATORS_SHOWN]]
    more = len(generators) - len(notes)
    return [*notes, [f"  and {more:,} more, which --output writes"]] if more else notes


def _extent(concept: Mapping[str, Any]) -> list[Phrase]:
    if (ids := concept.get("extent")) is None:
        return []
    more = [f"and {len(ids) - _IDS_SHOWN:,} more"] if len(ids) > _IDS_SHOWN else []
    return [["  extent:", *words.itemset(ids[:_IDS_SHOWN]), *more]]
