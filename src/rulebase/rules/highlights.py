"""The rules to read first: the best ones, with each family as one entry and without near repeats."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, tee
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, ragged
from rulebase._core.errors import notices
from rulebase._core.spelling import spelt
from rulebase.data.thresholds import whole_number
from rulebase.rules.bases.names import FINDINGS
from rulebase.rules.figures import rules_frame
from rulebase.rules.findings.families import entries_of, itemsets_of
from rulebase.rules.groups import Subject, columns_of
from rulebase.rules.listing import search, select, subject_of
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot

# Highlights are chosen among this many times as many rules of a basis, which repeat each other a lot.
_RULES_EACH = 250
# Or among this many times as many findings, and then as many times more again, until there are enough.
_FINDINGS_EACH, _GROWTH, _MOST_ROUNDS = 15, 8, 3
# Shorter lists look at as many findings as one of this length, so that they see the same families.
_USUAL_LENGTH = 20
# A first look takes up to so many steps, of about a nanosecond, on each length of rule. More would be felt in `mine`.
_STEPS_OF_A_LOOK = 3e8
# An item that goes with everything, such as coffee in a café, gives way to others after so many findings.
_ENTRIES_AN_ITEM = 3
# Variety is sought among this many times as many entries, lest it bring weak ones to the front.
_CHOICES_EACH = 3


class Highlights(NamedTuple):
    """`frame` is of findings, with a column `family`, or else of a basis.

    At least `n_findings` exist, and no more unless `has_more`. `searched_to` is as in `Findings`.
    """

    frame: pl.DataFrame
    n_findings: int = 0
    has_more: bool = False
    searched_to: int | None = None


def first_basis(snapshot: Snapshot) -> str:
    """A formal context is no sample, so chance does not come into it."""
    return "compact" if snapshot.settings.plan.is_context else FINDINGS


def _distinct(itemsets: Iterable[Iterable[object]]) -> Iterator[int]:
    """The positions of the itemsets that are not at least half the same as an earlier one of these."""
    shown: list[frozenset[object]] = []
    for position, items in enumerate(map(frozenset, itemsets)):
        if not any(items is other or 2 * len(items & other) >= len(items | other) for other in shown):
            shown.append(items)
            yield position


def _first(n: int, *preferences: Iterable[int]) -> list[int]:
    return sorted(list(dict.fromkeys(chain(*preferences)))[:n])


def without_repeats(itemsets: Iterable[Iterable[object]], n: int) -> list[int]:
    """The positions of the first n distinct itemsets. With too few, near repeats are better than a short list."""
    itemsets, again = tee(itemsets)
    return _first(n, islice(_distinct(itemsets), n), (position for position, _ in enumerate(islice(again, n))))


def _varied(itemsets: list[frozenset[int]], n: int, column_of: Codes) -> list[int]:
    """Like `without_repeats`, but entries give way that return to much-used items, or to the same columns."""
    subjects = ({item if column_of[item] < 0 else ~int(column_of[item]) for item in items} for items in itemsets)
    distinct, fresh, uses = list(islice(_distinct(subjects), _CHOICES_EACH * n)), [], Counter[int]()
    for position in distinct:
        if max(uses[item] for item in itemsets[position]) < _ENTRIES_AN_ITEM:
            fresh.append(position)
            uses.update(itemsets[position])
    return _first(n, fresh, distinct, without_repeats(itemsets, n))


def _of_findings(subject: Subject, n: int, query: Query) -> Highlights:
    top = _FINDINGS_EACH * max(n, _USUAL_LENGTH)
    for _ in range(_MOST_ROUNDS):
        findings, searched_to = search(subject, replace(query, top=top), _steps_for(query))
        entries = entries_of(findings)
        if len(entries) >= n or findings.n < top:
            break
        top *= _GROWTH
    if query.conditions(subject.vocabulary, subject.settings).name_a_subject:
        places = without_repeats(entries.values(), n)
    else:
        places = _varied(list(entries.values()), n, columns_of(subject.vocabulary, subject.settings).number_of)
    chosen = np.array(list(entries), np.int64)[places]
    rules = findings.at(chosen)
    families = [
        sorted(entries[each]) if len(entries[each]) > size else []
        for each, size in zip(chosen, rules.sizes(), strict=True)
    ]
    frame = rules_frame(subject, rules, query.columns()).with_columns(
        family=subject.vocabulary.column(ragged(families))
    )
    return Highlights(frame, findings.n, findings.n >= top, searched_to)


def _steps_for(query: Query) -> float:
    """A length or a limit that the user gave is searched to its end."""
    is_given = (query.min_antecedent, query.max_antecedent, query.max_size) != (0, Query.max_antecedent, None)
    return math.inf if is_given else _STEPS_OF_A_LOOK


def choose_highlights(snapshot: Snapshot, n: int, query: Query) -> Highlights:
    n = whole_number("n", n, 1)
    if query.is_for_findings:
        return _of_findings(subject_of(snapshot, query), n, query)
    query = replace(query, top=n * _RULES_EACH, base_rates=False)
    rules = select(snapshot, query)
    chosen = np.array(without_repeats(itemsets_of(rules), n), np.int64)
    return Highlights(rules_frame(snapshot, rules.at(chosen), query.columns(), query.max_size))


def stopped_short(searched_to: int) -> str:
    return (
        f"Rules with more than {searched_to} item{'s' * (searched_to > 1)} on the left would take long to search, and "
        f"were left out. Ask for them with {spelt('max_antecedent', searched_to + 1)}."
    )


def highlights(snapshot: Snapshot, n: int, query: Query) -> pl.DataFrame:
    chosen = choose_highlights(snapshot, n, query)
    if chosen.searched_to is not None:
        notices.warning("%s", stopped_short(chosen.searched_to))
    return chosen.frame
