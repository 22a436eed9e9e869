"""Rules with their measures: counted, ranked, and at last labelled as a frame."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats, Ints, Ragged, offsets_of
from rulebase._core.errors import TooLargeError
from rulebase._core.itemsets import take
from rulebase._core.spelling import spelt
from rulebase._core.threads import in_pieces
from rulebase.rules.bases.rules import PIECE, Rules
from rulebase.rules.groups import Subject
from rulebase.rules.improvement import best_shorter
from rulebase.stats.measures import Counts, Tested, badness, columns_of

# A listing may hold this many items for each rule that the size guard allows. An item takes about 20 bytes.
ITEMS_PER_RULE = 10
# Small limits are about rules alone: so few items fit anywhere.
_ITEMS_THAT_FIT = 1_000_000
_ITEMS_A_PIECE = 1 << 23
# Rules of more items than this are worth a look for a way to count them without building their right sides.
_LONG_RULE = 100


def fits(n_items: int, limit: int) -> bool:
    return n_items <= max(ITEMS_PER_RULE * limit, _ITEMS_THAT_FIT)


def check_size(n_rules: int, n_items: int, limit: int) -> None:
    """Refuses a listing that would not fit, before its sides are built."""
    if not fits(n_items, limit):
        raise TooLargeError(
            f"These {n_rules:,} rules hold {n_items:,} items, and the limit is {ITEMS_PER_RULE * limit:,}. "
            f"Ask for fewer with {spelt('top', 100)}, or for short ones with {spelt('max_consequent', 10)}. "
            f"Or raise the limit with {spelt('max_size', -(-n_items // ITEMS_PER_RULE))}."
        )


def short_pieces(rules: Rules) -> Iterator[Rules]:
    """At least one piece, and each so short that its sides can be built."""
    ends = offsets_of(np.maximum(rules.sizes(), _ITEMS_A_PIECE // (2 * PIECE)))
    for start, stop in pairwise([*ends.searchsorted(range(0, max(ends[-1], 1), _ITEMS_A_PIECE)), rules.n]):
        yield rules.at(np.s_[start:stop])


def _right_counts(subject: Subject, rules: Rules, consequents: Ragged | None) -> Ints:
    if rules.right_count is not None:
        return rules.right_count
    if consequents is not None:
        return subject.count(consequents)
    counts, unknown = rules.both_count.copy(), np.ones(rules.n, np.bool_)
    if len(long := np.flatnonzero(rules.sizes() > _LONG_RULE)):
        # An item that occurs nowhere but with the whole rule gives the right side its count, if it is on the right.
        # It is, where the left side has too few items to hold all such.
        wholes, first, number = np.unique(rules.whole[long], return_index=True, return_inverse=True)
        sets = take(rules.wholes, wholes)
        only_here = subject.counter.item_counts[sets.values] == rules.both_count[long[first]].repeat(sets.lengths)
        unknown[long] = np.add.reduceat(only_here, sets.offsets[:-1], dtype=np.int64)[number] <= rules.lefts.lengths_at(
            rules.left[long]
        )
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
        None if rules.expected is None or rules.log_chance is None else Tested(rules.expected, rules.log_chance),
    )


def best_first(subject: Subject, rules: Rules, measure: str, top: int | None) -> Rules:
    """Ties go to the higher count, then the higher confidence, then the order of the basis."""
    scores = badness(measure, counts_of(subject, rules))
    if top is not None and top < rules.n:
        close = ~(scores > np.partition(scores, top - 1)[top - 1])
        rules, scores = rules.at(close), scores[close]
    return rules.at(np.lexsort((rules.left_count, -rules.both_count, scores))[:top])


def rules_frame(subject: Subject, rules: Rules, columns: tuple[str, ...], limit: int | None = None) -> pl.DataFrame:
    check_size(rules.n, int(rules.sizes().sum()), limit or subject.settings.max_size)
    vocabulary = subject.vocabulary

    def piece(start: int, stop: int) -> pl.DataFrame:
        these = rules.at(np.s_[start:stop])
        consequents = these.consequents()
        sides = {"antecedent": vocabulary.column(these.antecedents()), "consequent": vocabulary.column(consequents)}
        return pl.DataFrame(sides | columns_of(columns, counts_of(subject, these, consequents)))

    return pl.concat(in_pieces(piece, rules.n, PIECE, "Listing rules"))
