"""The rules to read first: the best ones, with each family as one entry and without near repeats."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations, islice, tee
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Floats, ragged
from rulebase._core.errors import notices
from rulebase._core.spelling import spelt
from rulebase.data.thresholds import whole_number
from rulebase.rules.bases import FINDINGS
from rulebase.rules.bases.rules import Rules
from rulebase.rules.figures import rules_frame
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
# A first look spends up to about a second on each length of rule.
_STEPS_OF_A_LOOK = 1e9
# In a family, each link is at least this close, or this share as close as the best one. See `_closeness`.
_CLOSE_LINK, _SHARE_OF_BEST_LINK = 0.25, 0.5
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


def _itemsets(rules: Rules) -> Iterator[frozenset[int]]:
    """Rules of one itemset share one set, which may be very long."""
    known: dict[int, frozenset[int]] = {}
    for whole in rules.whole.tolist():
        if whole not in known:
            known[whole] = frozenset(rules.wholes.at(whole).tolist())
        yield known[whole]


def _closeness(findings: Rules) -> Floats:
    """How far each count has come from what chance gives towards the count of its commoner side."""
    assert findings.expected is not None and findings.right_count is not None
    commoner = np.maximum(findings.left_count, findings.right_count)
    return np.asarray((findings.both_count - findings.expected) / (commoner - findings.expected))


def _entries(findings: Rules) -> dict[int, frozenset[int]]:
    """For each finding that is not within a better one's family, its own family, or else its items."""
    itemsets, links = list(_itemsets(findings)), defaultdict[int, dict[int, float]](dict)
    for (one, other, *more), closeness in zip(itemsets, _closeness(findings).tolist(), strict=True):
        if not more:
            links[one][other] = links[other][one] = closeness
    entries: dict[int, frozenset[int]] = {}
    families_of: defaultdict[int, list[frozenset[int]]] = defaultdict(list)
    for position, items in enumerate(itemsets):
        if not any(items <= family for family in families_of[min(items)]):
            family = _family(items, links)
            # A newcomer to a family that was shown needs no second list of the members.
            is_known = any(2 * len(family & other) > len(family) for item in family for other in families_of[item])
            entries[position] = items if is_known else family
            for item in family if family != items else ():
                families_of[item].append(family)
    return entries


def _family(items: frozenset[int], links: dict[int, dict[int, float]]) -> frozenset[int]:
    """In a family every two items are a finding. It grows by the item whose weakest link to the members is closest."""
    within = [links[one].get(other, 0) for one, other in combinations(items, 2)]
    least = min(_CLOSE_LINK, _SHARE_OF_BEST_LINK * max(within))
    if min(within) <= least:
        return items
    family, joining, weakest = set(items), list(items), dict(links[min(items)])
    while True:
        for member in joining:
            weakest = {
                item: min(link, own) for item, link in weakest.items() if (own := links[member].get(item, 0)) > least
            }
        if not weakest:
            return frozenset(family)
        joining = [max(weakest, key=weakest.__getitem__)]
        family.update(joining)


def _of_findings(subject: Subject, n: int, query: Query) -> Highlights:
    top = _FINDINGS_EACH * max(n, _USUAL_LENGTH)
    for _ in range(_MOST_ROUNDS):
        findings, searched_to = search(subject, replace(query, top=top), _steps_for(query))
        entries = _entries(findings)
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
    chosen = np.array(without_repeats(_itemsets(rules), n), np.int64)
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
