"""Rules and concepts as the page's script reads them: compressed columns of numbers. See assets/scripts/data.js."""

import base64
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Ints, Ragged, spans
from rulebase._core.itemsets import take
from rulebase._core.messages import TooLargeError
from rulebase._core.table import distinct_sets
from rulebase._engine import Lattice
from rulebase.analysis.trend import has_times, over_time
from rulebase.render.terminal.layout import printable
from rulebase.render.terminal.words import NEEDS_QUOTES
from rulebase.rules.figures import counts_of
from rulebase.rules.findings.search import quick_steps, search_findings
from rulebase.rules.groups import groups_of, null_model_of
from rulebase.rules.highlights import between_variants
from rulebase.rules.listing import select
from rulebase.rules.query import Query
from rulebase.rules.rules import Rules, joined
from rulebase.rules.variants import Variants
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import values_of

MAX_CONCEPTS = 30_000
# About so many items stand in all the rules of a list, or in all concepts, so that very long ones cannot swell it.
MAX_ITEMS = 4_000_000
_MOST_GENERATORS, _MOST_OBJECTS, _MOST_CHARTS = 12, 10_000, 30_000
# The page counts each pair of so many items, to answer for those that have no concept on it.
_MOST_PAIRED_ITEMS = 300
_SHORT_LENGTHS = (2, 1)
# The search for findings leaves out a length that would take more steps than this, which is some seconds.
_MOST_STEPS = 3e9
# A low level, since the time to write matters more than the last few percent of size.
_COMPRESSION = 3

Columns = dict[str, dict[str, str]]


class PageList(TypedDict):
    """A list that `isPart` still has every rule with up to `wholeUpTo` items on the left, unless that is None.

    Findings with charts have the first days of the `periods`, and what one `period` is called.
    """

    name: str
    unit: str
    isPart: bool
    wholeUpTo: int | None
    periods: NotRequired[list[str]]
    period: NotRequired[str]
    columns: Columns


def rule_list(snapshot: Snapshot, query: Query, most: int) -> PageList | None:
    """The best rules of a query, if it has any."""
    # One rule more than fits tells whether the page holds them all.
    query = query.but(top=most + 1, base_rates=False)
    return _basis_list(snapshot, query, most) if query.basis else _findings_list(snapshot, query, most)


def _findings_list(snapshot: Snapshot, query: Query, most: int) -> PageList | None:
    """They come in each direction, for the reader's filters to pick. The search goes no further than `all_findings`."""
    steps = quick_steps(query) if null_model_of(snapshot).circumstances.allowed_for else _MOST_STEPS
    found, searched_to = search_findings(snapshot, query, steps, every_direction=True)
    if not found.n:
        return None
    rules = found.at(np.s_[: _fitting(found.sizes()[:most])])
    is_cut, itemset = rules.n < found.n, distinct_sets(rules.itemsets())[1]
    more: dict[str, NDArray[Any]] = {"itemset": itemset}
    more |= {name: rules[name] for name in ("customers", "worth") if name in rules.columns}
    if (are_variants := between_variants(rules, Variants(snapshot.vocabulary))).any():
        more["areVariants"] = are_variants.astype(np.uint8)
    columns = _rule_columns(snapshot, rules, ("expected", "p_chance"), **more)
    is_part, whole_up_to = is_cut or searched_to is not None, None if is_cut else searched_to
    held = PageList(name="findings", unit="finding", isPart=is_part, wholeUpTo=whole_up_to, columns=columns)
    if has_times(snapshot):
        charted = rules.at(np.s_[:_MOST_CHARTS])
        trends = over_time(snapshot, charted.antecedents(), charted.consequents())
        # The figures are [rule, period]. Rounded, they compress well.
        columns |= _packed({"periodCount": trends.counts, "periodExpected": trends.expected.round(1)})
        held["periods"], held["period"] = trends.periods.cast(str).to_list(), trends.unit
    return held


def _basis_list(snapshot: Snapshot, query: Query, most: int) -> PageList | None:
    if not (found := select(snapshot, query)).n:
        return None
    rules = found.at(np.s_[: _fitting(found.sizes()[:most])])
    is_part = rules.n < found.n
    rules, whole_up_to = _with_the_short(snapshot, query, rules) if is_part else (rules, None)
    columns = _rule_columns(snapshot, rules, ("interest",))
    return PageList(name="rules", unit="rule", isPart=is_part, wholeUpTo=whole_up_to, columns=columns)


def _with_the_short(snapshot: Snapshot, query: Query, best: Rules) -> tuple[Rules, int | None]:
    """Readers ask for short rules most, so all of those come in, if they need no more than half of the room."""
    for length in _SHORT_LENGTHS:
        short = select(snapshot, query.but(max_antecedent=length, top=best.n // 2 + 1))
        if short.n <= best.n // 2 and short.sizes().sum() <= MAX_ITEMS // 2:
            is_long = best.lefts.lengths_at(best.left) > length
            stays = ~is_long | (is_long.cumsum() <= best.n - short.n)
            # Both are in the same order, so the short rules that are missing are the last, and come after all others.
            return joined([best.at(stays), short.at(np.s_[np.count_nonzero(~is_long) :])]), length
    return best, None


def _rule_columns(snapshot: Snapshot, rules: Rules, measures: Sequence[str], **more: NDArray[Any]) -> Columns:
    consequents = rules.consequents()
    counts = counts_of(snapshot, rules, consequents)
    columns = _itemsets("antecedent", rules.antecedents()) | _itemsets("consequent", consequents)
    columns |= {"count": counts.both, "leftCount": counts.left, "rightCount": counts.right}
    return _packed(columns | more | {name: values_of(name, counts) for name in measures})


def page_data(snapshot: Snapshot, lists: list[PageList], noun: str) -> dict[str, Any]:
    shown, labels = snapshot.vocabulary.shown.to_list(), snapshot.labels.to_list()
    groups = groups_of(snapshot.vocabulary) if any(snapshot.vocabulary.groups) else None
    lattice = _lattice(snapshot)
    # Concepts come by falling count, so the first ones are a lattice's top, with every parent of each.
    n = _fitting(lattice.intents.lengths[:MAX_CONCEPTS])
    return {
        "transactions": snapshot.n,
        "noun": noun,
        "names": list(map(printable, shown)),
        "labels": [] if labels == shown else list(map(printable, labels)),
        "groupNames": list(map(printable, groups.names)) if groups else [],
        "groupOf": groups.number_of.tolist() if groups else [],
        "itemCounts": snapshot.counter.item_counts.tolist(),
        "needsQuotes": NEEDS_QUOTES,
        "lists": lists,
        "concepts": _concepts(lattice, n),
        "nConcepts": n,
        "minCount": snapshot.min_count,
        "highestCountLeftOut": int(lattice.counts[n]) if n < lattice.n else max(snapshot.min_count - 1, 0),
        "pairs": _pairs(snapshot),
        **_objects(snapshot),
    }


def _lattice(snapshot: Snapshot) -> Lattice:
    """With the bottom concept's generators, unless they pass the size limit."""
    with suppress(TooLargeError):
        return snapshot.lattice("generators")
    return snapshot.lattice("concept")


def _pairs(snapshot: Snapshot) -> Columns:
    """The commonest items, and the count of each two of them, in the order of `np.tril_indices`."""
    items = np.sort(np.argsort(-snapshot.counter.item_counts, kind="stable")[:_MOST_PAIRED_ITEMS]).astype(np.int32)
    later, earlier = np.tril_indices(len(items), -1)
    sets = Ragged(2 * np.arange(len(later) + 1), np.column_stack([items[earlier], items[later]]).ravel())
    return _packed({"items": items, "count": snapshot.counter.count(sets)})


def _objects(snapshot: Snapshot) -> dict[str, Any]:
    """The first objects of a formal context. The transactions of other data stay off the page."""
    n = min(snapshot.history.n_rows, _MOST_OBJECTS) if snapshot.settings.plan.is_context else 0
    objects = snapshot.history.take(np.arange(n))
    objects = objects.between(0, _fitting(objects.rows.lengths))
    return {"objectNames": list(map(printable, objects["id"])), "objects": _packed(_itemsets("object", objects.rows))}


def _concepts(lattice: Lattice, n: int) -> Columns:
    held = np.minimum(lattice.n_generators_of[:n], _MOST_GENERATORS)
    columns = _itemsets("intent", lattice.intents.between(0, n)) | _itemsets("parent", lattice.parents.between(0, n))
    columns |= _itemsets("generator", take(lattice.generators, spans(lattice.first_generator[:n], held)))
    columns |= {"count": lattice.counts[:n], "generatorsHeld": held, "generatorTotal": lattice.n_generators_of[:n]}
    return _packed(columns | {"childTotal": np.bincount(lattice.parents.values, minlength=n)[:n]})


def _fitting(sizes: Ints) -> int:
    return int(np.searchsorted(sizes.cumsum(), MAX_ITEMS, side="right"))


def _itemsets(name: str, sets: Ragged) -> dict[str, NDArray[Any]]:
    return {f"{name}Sizes": sets.lengths, f"{name}Items": sets.values}


def _packed(columns: dict[str, NDArray[Any]]) -> Columns:
    """Whole numbers take the narrowest type that holds them."""

    def packed(column: NDArray[Any]) -> dict[str, str]:
        kind = column.dtype if column.dtype.kind == "f" else np.min_scalar_type(column.max(initial=0))
        deflated = zlib.compress(column.astype(kind.newbyteorder("<")).tobytes(), _COMPRESSION)
        return {"type": kind.name, "deflated": base64.b64encode(deflated).decode()}

    return {name: packed(column) for name, column in columns.items()}
