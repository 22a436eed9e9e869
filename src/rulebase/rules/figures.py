"""Rules with their measures: counted, bounded, ranked, and at last labelled as a frame, under the size guard."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Ints, Ragged, offsets_of
from rulebase._core.itemsets import take
from rulebase._core.messages import TooLargeError, spelt
from rulebase._core.threads import in_even_pieces
from rulebase.rules.frames import code_columns
from rulebase.rules.groups import Subject
from rulebase.rules.improvement import best_shorter
from rulebase.rules.query import Query
from rulebase.rules.ranking import Ranking
from rulebase.rules.rules import PIECE, Rules
from rulebase.stats.measures import STANDARD, Counts, badness, columns_of, values_of

# A listing may hold this many items for each rule that the size guard allows. An item takes about 20 bytes.
_ITEMS_PER_RULE = 10
# Small limits are about rules alone: so few items fit anywhere.
_ITEMS_THAT_FIT = 1_000_000
_ITEMS_A_PIECE = 1 << 23
# Rules of more items than this are worth a look for a way to count them without building their right sides.
_LONG_RULE = 100


def too_large(refusal: str, enough: int | None = None) -> TooLargeError:
    return TooLargeError(f"{refusal} Or raise the limit with {spelt('max_size', enough)}.")


def check_fits(rules: Rules, limit: int, items_per_rule: int = _ITEMS_PER_RULE) -> None:
    """Refuses a listing whose items would not fit, before its sides are built."""
    if (n_items := int(rules.sizes().sum())) > max(items_per_rule * limit, _ITEMS_THAT_FIT):
        raise too_large(
            f"These {rules.n:,} rules hold {n_items:,} items, and the limit is {items_per_rule * limit:,}. "
            f"Ask for short ones with {spelt('max_consequent', 10)}, or for fewer.",
            enough=-(-n_items // items_per_rule),
        )


def short_pieces(rules: Rules, n_items: int = _ITEMS_A_PIECE) -> Iterator[Rules]:
    """At least one piece, and each so short that its sides can be built."""
    ends = offsets_of(np.maximum(rules.sizes(), n_items // (2 * PIECE)))
    if ends[-1] <= n_items:
        return iter([rules])
    starts = ends.searchsorted(range(0, ends[-1], n_items))
    return (rules.at(np.s_[start:stop]) for start, stop in pairwise([*starts, rules.n]))


def _right_counts(subject: Subject, rules: Rules, consequents: Ragged | None) -> Ints:
    if "right_count" in rules.columns:
        return rules["right_count"]
    if consequents is not None:
        return subject.count(consequents)
    counts, unknown = rules.both_count.copy(), np.ones(rules.n, np.bool_)
    if len(long := np.flatnonzero(rules.sizes() > _LONG_RULE)):
        # An item that occurs nowhere but with the whole rule gives the right side its count, if it is on the right.
        # It is, where the left side has too few items to hold all such.
        wholes, first, number = np.unique(rules.whole[long], return_index=True, return_inverse=True)
        sets = take(rules.wholes, wholes)
        only_here = subject.counter.item_counts[sets.values] == rules.both_count[long[first]].repeat(sets.lengths)
        n_only_here = np.add.reduceat(only_here, sets.offsets[:-1], dtype=np.int64)
        unknown[long] = n_only_here[number] <= rules.lefts.lengths_at(rules.left[long])
    if unknown.any():
        counts[unknown] = np.concatenate(
            [subject.count(each.consequents()) for each in short_pieces(rules.at(unknown))]
        )
    return counts


def counts_of(subject: Subject, rules: Rules, consequents: Ragged | None = None) -> Counts:
    def shorter() -> Floats:
        return best_shorter(rules.antecedents(), rules.consequents(), subject.count, subject.settings.max_size)

    return Counts(
        subject.n,
        subject.n_items,
        rules.both_count,
        rules.left_count,
        lambda: _right_counts(subject, rules, consequents),
        rules.sizes(),
        shorter,
        rules.columns,
    )


def within_bounds(subject: Subject, query: Query, rules: Rules) -> Rules:
    """The rules that pass the query's filters on measures, and on base rates, which only restate a support."""
    if not query.options.get("base_rates", True):
        rules = rules.at((rules.lefts.lengths_at(rules.left) > 0) | (rules.both_count == rules.left_count))
    if not (bounds := query.bounds()):
        return rules
    counts = counts_of(subject, rules)
    return rules.at(np.all([holds(values_of(name, counts), value) for name, value, holds in bounds], axis=0))


def best_first(subject: Subject, rules: Rules, measure: str, top: int | None) -> Rules:
    """Ties go to the higher count, then the higher confidence, then the earlier rule."""
    ranking = Ranking(top)
    ranking.offer(rules, badness(measure, counts_of(subject, rules)))
    return ranking.best_first()


def compared_counts(rules: Rules, totals: Iterable[int], n_items: int, right_counts: Iterable[Ints]) -> list[Counts]:
    """Before and after, for rules that were counted in two sets of transactions."""
    pairs, sizes = zip(totals, rules.both_count, rules.left_count, right_counts, strict=True), rules.sizes()
    return [Counts(int(n), n_items, both, left, right.copy, sizes) for n, both, left, right in pairs]


def compared_measures(sides: list[Counts]) -> dict[str, NDArray[Any]]:
    """The usual measures, as [before or after, rule]."""
    return {name: np.array([values_of(name, side) for side in sides]) for name in STANDARD}


def before_and_after(pairs: Mapping[str, NDArray[Any]]) -> dict[str, pl.Series]:
    return {
        f"{name}_{when}": pl.Series(values, nan_to_null=True)
        for name, pair in pairs.items()
        for when, values in zip(("before", "after"), pair, strict=True)
    }


def rules_frame(subject: Subject, rules: Rules, columns: tuple[str, ...], limit: int | None = None) -> pl.DataFrame:
    check_fits(rules, limit or subject.settings.max_size)
    vocabulary = subject.vocabulary

    def piece(start: int, stop: int) -> pl.DataFrame:
        these = rules.at(np.s_[start:stop])
        left, right = these.antecedents(), these.consequents()
        sides = {"antecedent": vocabulary.column(left), "consequent": vocabulary.column(right)}
        codes = code_columns(vocabulary, antecedent_codes=left, consequent_codes=right)
        return pl.DataFrame(sides | columns_of(columns, counts_of(subject, these, right)) | codes)

    # Threads share the items, since a few rules into the bottom concept can hold millions.
    return pl.concat(in_even_pieces(piece, offsets_of(rules.sizes()), 4 * PIECE, "Listing rules"))
