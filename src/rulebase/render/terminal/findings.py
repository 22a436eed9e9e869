"""Findings in plain words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rulebase.render.terminal import words
from rulebase.render.terminal.layout import Row, Table

if TYPE_CHECKING:
    from rulebase.render.summary import Entry


def _share_of_left(entry: "Entry") -> str:
    left = {1: words.item(entry.antecedent[0]), 2: "both"}.get(len(entry.antecedent), f"all {len(entry.antecedent)}")
    return f"{words.percent(entry.confidence)} of the {entry.antecedent_count:,} with {left}"


def _row(number: int, entry: "Entry", measures: Sequence[str]) -> Row:
    asked = [f"{name} {words.figure(name, entry.measures[name])}" for name in measures]
    rule, figures = words.rule(entry.measures), "; ".join([entry.sentence, _share_of_left(entry), *asked]).split(" ")
    if not entry.family:
        return Row([f"{number}."], rule, [figures])
    family = [f"These {len(entry.family)} go together:", *words.itemset(entry.family)]
    return Row([f"{number}."], family, [["Most of all:", *rule], figures])


def findings(entries: Sequence["Entry"], measures: Sequence[str]) -> Table:
    return Table((), [_row(number, entry, measures) for number, entry in enumerate(entries, 1)])
