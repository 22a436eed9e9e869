"""The shifts between two sides, as a frame."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._engine import Rows
from rulebase.analysis.shifts.repeats import Repeats, Told
from rulebase.analysis.shifts.search import Shifts, shifted_items, shifted_links
from rulebase.analysis.shifts.sides import Sides
from rulebase.data.items import Vocabulary
from rulebase.rules.bases.rules import Conditions
from rulebase.rules.groups import columns_of
from rulebase.rules.query import Query
from rulebase.state.snapshot import Settings
from rulebase.stats.corrections import DEFAULT_ALPHA, checked_alpha
from rulebase.stats.differences import log_p_of_shares
from rulebase.stats.measures import Counts, values_of
from rulebase.stats.tails import log_binomial_tail

KINDS = pl.Series(
    [
        *("less common", "more common", "vanished", "appeared"),
        *("link weakened", "link strengthened", "link ended", "link appeared"),
    ]
)
# Only to choose between "appeared" and "strengthened": a link is there if it stands out this surely, and this far.
_LINKED_CHANCE, _LINKED_RATIO = 0.01, 1.25
# Likewise only a label, and asked of few shifts, so it needs no correction.
_ONGOING_CHANCE = 0.001
# It is asked of the last rows, as many as came and three times as many, since one small night says little.
_STRETCHES = (1, 3)


class Wanted(NamedTuple):
    """`subjects` gives each item a number, which the values of one column of a table share."""

    vocabulary: Vocabulary
    subjects: Ints
    conditions: Conditions
    alpha: float

    @classmethod
    def of(cls, vocabulary: Vocabulary, settings: Settings, query: Query) -> Self:
        columns = columns_of(vocabulary, settings).number_of
        _, subjects = np.unique(np.where(columns < 0, ~np.arange(len(columns)), columns), return_inverse=True)
        alpha = DEFAULT_ALPHA if query.alpha is None else checked_alpha(query.alpha)
        return cls(vocabulary, subjects, query.conditions(vocabulary, settings), alpha)


class Found(NamedTuple):
    """Shifts with their repeats, and in every reading."""

    items: Shifts
    links: Shifts


def found_in(sides: Sides, wanted: Wanted) -> Found:
    return Found(shifted_items(sides, wanted.alpha), shifted_links(sides, wanted.conditions, wanted.alpha))


def shifts_frame(sides: Sides, wanted: Wanted) -> pl.DataFrame:
    return surest_first(unsorted_shifts(sides, wanted, found_in(sides, wanted)))


def unsorted_shifts(sides: Sides, wanted: Wanted, found: Found) -> pl.DataFrame:
    """`p_chance` is still a log, which keeps the order of values that would underflow."""
    items, links = (_best_readings(each, wanted.conditions) for each in found)
    repeats = Repeats(sides, wanted.subjects, wanted.alpha)
    told_links = repeats.links(links)
    return pl.concat(
        [_frame(told, sides, wanted.vocabulary) for told in (repeats.items(items, told_links), told_links)]
    )


def surest_first(shifts: pl.DataFrame) -> pl.DataFrame:
    return shifts.sort("p_chance", maintain_order=True).with_columns(pl.col("p_chance").exp())


def _best_readings(shifts: Shifts, conditions: Conditions) -> Shifts:
    """For each itemset the most confident rule that the filters allow, on the side that holds it more often."""
    shifts = shifts.at(conditions.allow_rules(shifts.antecedents(), shifts.consequents()))
    left_counts = np.where(shifts.rises, shifts.left_counts[1], shifts.left_counts[0])
    order = np.lexsort((-shifts.consequent, left_counts, shifts.itemset))
    return shifts.at(order[np.unique(shifts.itemset[order], return_index=True)[1]])


def _is_there(shifts: Shifts, is_link: Flags) -> Flags:
    """Whether the item or link is there on the side that holds it less often, and on the other."""
    counts, chances = shifts.counts, shifts.expected / shifts.left_counts.clip(1)
    log_p = log_binomial_tail(counts.ravel(), shifts.left_counts.ravel(), chances.ravel()).reshape(2, -1)
    is_linked = (log_p <= np.log(_LINKED_CHANCE)) & (counts >= _LINKED_RATIO * shifts.expected)
    is_there = np.where(is_link, is_linked, counts > 0)
    return np.where(shifts.rises, is_there, is_there[::-1])


def _last_transactions(rows: Rows, n: int) -> Rows:
    if rows.weights is None:
        return rows.latest(n)
    weights = np.minimum(rows.weights, rows.weights.cumsum() + n - rows.total)
    return Rows(rows.sets, rows.n_items, weights).latest(int(np.count_nonzero(weights > 0)))


def _are_ongoing(shifts: Shifts, sides: Sides) -> Flags:
    """Whether the last transactions before had already shifted likewise. An item stays sold out for many nights."""
    ongoing = np.zeros(shifts.n, np.bool_)
    for multiple in _STRETCHES if sides.is_timeline and shifts.n else ():
        last = _last_transactions(sides.latest_rows[0], multiple * sides.after.total)
        counts, among = last.count(shifts.wholes()), last.count(shifts.antecedents())
        counts, among = np.array([shifts.counts[0] - counts, counts]), np.array([shifts.left_counts[0] - among, among])
        earlier, lately = counts / among.clip(1)
        is_nearer_now = np.abs(lately - shifts.counts[1] / shifts.left_counts[1]) < np.abs(lately - earlier)
        ongoing |= is_nearer_now & (log_p_of_shares(counts, among, shifts.rises) <= np.log(_ONGOING_CHANCE))
    return ongoing


def _frame(told: Told, sides: Sides, vocabulary: Vocabulary) -> pl.DataFrame:
    """Its `p_chance` is still a log."""
    shifts, sizes = told.shifts, told.shifts.wholes().lengths
    on_lesser_side, on_greater_side = _is_there(shifts, sizes > 1)
    kinds = 4 * (sizes > 1) + 2 * (on_greater_side & ~on_lesser_side) + shifts.rises
    rights = sides.item_counts[:, shifts.consequent]
    figures = [
        Counts(
            int(sides.totals[i]), len(vocabulary.labels), shifts.counts[i], shifts.left_counts[i], rights[i].copy, sizes
        )
        for i in (0, 1)
    ]
    pairs = {
        "count": shifts.counts,
        "antecedent_count": shifts.left_counts,
        **{name: np.array([values_of(name, each) for each in figures]) for name in ("support", "confidence", "lift")},
    }
    unchanged = shifts.counts[0] * shifts.expected[1] / shifts.expected[0]
    columns = {
        "kind": KINDS.gather(kinds),
        "antecedent": vocabulary.column(shifts.antecedents()),
        "consequent": vocabulary.column(shifts.consequents()),
        **{
            f"{name}_{when}": pl.Series(pair[i], nan_to_null=True)
            for name, pair in pairs.items()
            for i, when in enumerate(("before", "after"))
        },
        "expected": np.minimum(unchanged, shifts.left_counts[1]),
        "p_chance": shifts.log_p + shifts.log_tests,
        "also": vocabulary.column(told.also),
        "ongoing": _are_ongoing(shifts, sides),
    }
    return pl.DataFrame(columns)
