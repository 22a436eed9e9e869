"""The shifts between two samples, or between each segment and all the others, as a frame."""

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Flags
from rulebase._core.sorting import group_by
from rulebase._engine import Rows
from rulebase.analysis.shifts.samples import Sample, TwoSamples
from rulebase.analysis.shifts.search import Folded, Repeats, shifted_items, shifted_links
from rulebase.data.items import Vocabulary, factorize
from rulebase.rules.conditions import Conditions
from rulebase.rules.figures import before_and_after, compared_counts, compared_measures
from rulebase.rules.groups import variables_of
from rulebase.rules.query import Query
from rulebase.rules.ranking import best_of_each
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Settings
from rulebase.stats.significance import log_binomial_tail, log_p_of_shares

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


class ShiftSearch:
    """A query for shifts among these items. Making one checks the query, at little cost."""

    def __init__(self, vocabulary: Vocabulary, settings: Settings, query: Query) -> None:
        self.vocabulary, self.alpha, self.conditions = vocabulary, query.alpha, query.conditions(vocabulary, settings)
        self._variables = variables_of(vocabulary)

    def between(self, samples: TwoSamples) -> pl.DataFrame:
        return _surest_first(self._frame(samples, self.alpha, *self._shifted(samples, self.alpha)))

    def between_segments(self, rows: Rows, segments: pl.Series) -> pl.DataFrame:
        """The shifts from the others to each `group`. Rows with no value are only ever others."""
        codes, values = factorize(segments)
        offsets, members = group_by(codes, len(values))
        groups = [group for group in values.arg_sort().to_list() if values[group] is not None]
        # A file is often sorted by its segments, so its last rows would be no fair sample of the others.
        mixed = np.random.default_rng(0).permutation(rows.n)
        mixed_codes, alpha, frames = codes[mixed], self.alpha / len(groups), list[pl.DataFrame]()
        for done, group in enumerate(groups):
            progress.report("Comparing groups", done / len(groups))
            own = rows.take(members[offsets[group] : offsets[group + 1]])
            others = Sample.of_others(rows, own, mixed[mixed_codes != group])
            samples = TwoSamples(others, Sample.of(own), self.vocabulary.is_table)
            items, links = self._shifted(samples, alpha)
            # Most of many small groups have no shift, and one empty frame is enough to give the columns.
            if items.n or links.n or not frames:
                frames.append(self._frame(samples, alpha, items, links).with_columns(group=pl.lit(values[group])))
        return _surest_first(pl.concat(frames)).with_columns(pl.col("p_chance") * len(groups))

    def _shifted(self, samples: TwoSamples, alpha: float) -> tuple[Rules, Rules]:
        """Items and links, still with their repeats and in every direction."""
        return shifted_items(samples, alpha), shifted_links(samples, self.conditions, alpha)

    def _frame(self, samples: TwoSamples, alpha: float, items: Rules, links: Rules) -> pl.DataFrame:
        repeats = Repeats(samples, self._variables, alpha)
        folded_links = repeats.links(_best_directions(links, self.conditions))
        folded_items = repeats.items(_best_directions(items, self.conditions), folded_links)
        return pl.concat([_labelled(each, samples, self.vocabulary) for each in (folded_items, folded_links)])


def _surest_first(shifts: pl.DataFrame) -> pl.DataFrame:
    """`p_chance` is a log until here, which keeps the order of values that underflow."""
    return shifts.sort("p_chance", maintain_order=True).with_columns(pl.col("p_chance").exp())


def _best_directions(shifts: Rules, conditions: Conditions) -> Rules:
    """For each itemset the most confident rule that the filters allow, in the sample that holds it more often."""
    shifts = conditions.filtered(shifts)
    left_counts = np.where(shifts["rises"], shifts.left_count[1], shifts.left_count[0])
    return shifts.at(best_of_each(shifts.whole, left_counts, -shifts["right_item"]))


def _is_there(shifts: Rules, is_link: Flags) -> Flags:
    """Whether the item or link is there in the sample that holds it less often, and in the other."""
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


def _are_ongoing(shifts: Rules, samples: TwoSamples) -> Flags:
    """Whether the last transactions before had already shifted likewise. An item stays sold out for many nights."""
    ongoing = np.zeros(shifts.n, np.bool_)
    for multiple in _STRETCHES if samples.is_timeline and shifts.n else ():
        last = _last_transactions(samples.latest_rows[0], multiple * samples.after.total)
        counts, among = last.count(shifts.itemsets()), last.count(shifts.antecedents())
        counts = np.array([shifts.both_count[0] - counts, counts])
        among = np.array([shifts.left_count[0] - among, among])
        earlier, lately = counts / among.clip(1)
        is_nearer_now = np.abs(lately - shifts.both_count[1] / shifts.left_count[1]) < np.abs(lately - earlier)
        ongoing |= is_nearer_now & (log_p_of_shares(counts, among, shifts["rises"]) <= np.log(_ONGOING_CHANCE))
    return ongoing


def _labelled(folded: Folded, samples: TwoSamples, vocabulary: Vocabulary) -> pl.DataFrame:
    shifts, sizes = folded.shifts, folded.shifts.sizes()
    in_lesser, in_greater = _is_there(shifts, sizes > 1)
    kinds = 4 * (sizes > 1) + 2 * (in_greater & ~in_lesser) + shifts["rises"]
    figures = compared_counts(
        shifts, samples.totals, len(vocabulary.labels), samples.item_counts[:, shifts["right_item"]]
    )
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
        "ongoing": _are_ongoing(shifts, samples),
    }
    return pl.DataFrame(columns)
