"""The shifts between two sides, as a frame."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._engine import Rows
from rulebase.analysis.shifts.repeats import Folded, Repeats
from rulebase.analysis.shifts.search import shifted_items, shifted_links
from rulebase.analysis.shifts.sides import Sides
from rulebase.data.items import Vocabulary
from rulebase.rules.bases.rules import Conditions
from rulebase.rules.figures import before_and_after, compared_counts, compared_measures
from rulebase.rules.groups import variables_of
from rulebase.rules.query import Query
from rulebase.rules.ranking import best_of_each
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Settings
from rulebase.stats.differences import log_p_of_shares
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
# The lengths of the stretches that are tested for that, as multiples of the new rows. One small night says little.
_STRETCHES = (1, 3)


class Wanted(NamedTuple):
    """`variables` gives each item a number, which the values of one column of a table share."""

    vocabulary: Vocabulary
    variables: Ints
    conditions: Conditions
    alpha: float

    @classmethod
    def of(cls, vocabulary: Vocabulary, settings: Settings, query: Query) -> Self:
        vocabulary = settings.vocabulary(vocabulary.labels, vocabulary._names)
        return cls(vocabulary, variables_of(vocabulary), query.conditions(vocabulary, settings), query.alpha)


class Found(NamedTuple):
    """Shifts with their repeats, and in every reading."""

    items: Rules
    links: Rules


def found_in(sides: Sides, wanted: Wanted) -> Found:
    return Found(shifted_items(sides, wanted.alpha), shifted_links(sides, wanted.conditions, wanted.alpha))


def shifts_frame(sides: Sides, wanted: Wanted) -> pl.DataFrame:
    return surest_first(unsorted_shifts(sides, wanted, found_in(sides, wanted)))


def unsorted_shifts(sides: Sides, wanted: Wanted, found: Found) -> pl.DataFrame:
    """`p_chance` is still a log, which keeps the order of values that would underflow."""
    items, links = (_best_directions(each, wanted.conditions) for each in found)
    repeats = Repeats(sides, wanted.variables, wanted.alpha)
    folded_links = repeats.links(links)
    return pl.concat(
        [_frame(folded, sides, wanted.vocabulary) for folded in (repeats.items(items, folded_links), folded_links)]
    )


def surest_first(shifts: pl.DataFrame) -> pl.DataFrame:
    return shifts.sort("p_chance", maintain_order=True).with_columns(pl.col("p_chance").exp())


def _best_directions(shifts: Rules, conditions: Conditions) -> Rules:
    """For each itemset the most confident rule that the filters allow, on the side that holds it more often."""
    shifts = conditions.filtered(shifts)
    left_counts = np.where(shifts["rises"], shifts.left_count[1], shifts.left_count[0])
    return shifts.at(best_of_each(shifts.whole, left_counts, -shifts["right_item"]))


def _is_there(shifts: Rules, is_link: Flags) -> Flags:
    """Whether the item or link is there on the side that holds it less often, and on the other."""
    counts, chances = shifts.both_count, shifts["expected"] / shifts.left_count.clip(1)
    log_p = log_binomial_tail(counts.ravel(), shifts.left_count.ravel(), chances.ravel()).reshape(2, -1)
    is_linked = (log_p <= np.log(_LINKED_CHANCE)) & (counts >= _LINKED_RATIO * shifts["expected"])
    is_there = np.where(is_link, is_linked, counts > 0)
    return np.where(shifts["rises"], is_there, is_there[::-1])


def _last_transactions(rows: Rows, n: int) -> Rows:
    if rows.weights is None:
        return rows.latest(n)
    weights = np.minimum(rows.weights, rows.weights.cumsum() + n - rows.total)
    return Rows(rows.sets, rows.n_items, weights).latest(int(np.count_nonzero(weights > 0)))


def _are_ongoing(shifts: Rules, sides: Sides) -> Flags:
    """Whether the last transactions before had already shifted likewise. An item stays sold out for many nights."""
    ongoing = np.zeros(shifts.n, np.bool_)
    for multiple in _STRETCHES if sides.is_timeline and shifts.n else ():
        last = _last_transactions(sides.latest_rows[0], multiple * sides.after.total)
        counts, among = last.count(shifts.itemsets()), last.count(shifts.antecedents())
        counts, among = (
            np.array([shifts.both_count[0] - counts, counts]),
            np.array([shifts.left_count[0] - among, among]),
        )
        earlier, lately = counts / among.clip(1)
        is_nearer_now = np.abs(lately - shifts.both_count[1] / shifts.left_count[1]) < np.abs(lately - earlier)
        ongoing |= is_nearer_now & (log_p_of_shares(counts, among, shifts["rises"]) <= np.log(_ONGOING_CHANCE))
    return ongoing


def _frame(folded: Folded, sides: Sides, vocabulary: Vocabulary) -> pl.DataFrame:
    """Its `p_chance` is still a log."""
    shifts, sizes = folded.shifts, folded.shifts.sizes()
    on_lesser_side, on_greater_side = _is_there(shifts, sizes > 1)
    kinds = 4 * (sizes > 1) + 2 * (on_greater_side & ~on_lesser_side) + shifts["rises"]
    figures = compared_counts(shifts, sides.totals, len(vocabulary.labels), sides.item_counts[:, shifts["right_item"]])
    pairs = {"count": shifts.both_count, "antecedent_count": shifts.left_count} | compared_measures(figures)
    unchanged = shifts.both_count[0] * shifts["expected"][1] / shifts["expected"][0]
    columns = {
        "kind": KINDS.gather(kinds),
        "antecedent": vocabulary.column(shifts.antecedents()),
        "consequent": vocabulary.column(shifts.consequents()),
        **before_and_after(pairs),
        "expected": np.minimum(unchanged, shifts.left_count[1]),
        "p_chance": shifts["log_p"] + shifts["log_tests"],
        "also": vocabulary.column(folded.also),
        "ongoing": _are_ongoing(shifts, sides),
    }
    return pl.DataFrame(columns)
