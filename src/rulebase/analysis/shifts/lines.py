"""From shifted itemsets to the lines of a report: each in one direction, with its kind, its money and its like."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Ints, Ragged
from rulebase._core.itemsets import each_left_out, recode, singletons
from rulebase.analysis.shifts.folding import Folded
from rulebase.analysis.shifts.samples import Holders, Sample, sides
from rulebase.analysis.shifts.testing import expected_unlinked
from rulebase.analysis.shifts.timeline import TOGETHER
from rulebase.data.items import Vocabulary, list_column
from rulebase.data.values import medians, sales_of
from rulebase.rules.conditions import Conditions
from rulebase.rules.figures import before_and_after, compared_measures
from rulebase.rules.ranking import best_of_each
from rulebase.rules.rules import Rules
from rulebase.rules.variants import SUCCESSOR, Variants
from rulebase.stats.measures import Counts
from rulebase.stats.significance import log_binomial_tail

# In pairs of a fall and a rise: of an item or a link, and whether it is there on both sides or only on one.
_KINDS = pl.Series(
    [
        *("less common", "more common", "vanished", "appeared"),
        *("link weakened", "link strengthened", "link ended", "link appeared"),
        *("rise ended", "fall ended"),
    ]
)
# Only to choose between "appeared" and "strengthened": a link is there if it stands out this surely, and this far.
_LINKED_CHANCE, _LINKED_RATIO = 0.01, 1.25
# A family is level if it moves by less than this part of what one of its items lost.
_LEVEL = 0.5
ITEM_COLUMNS = ("antecedent", "consequent", "also", "replaced_by")


def as_rules(sample: Sample, shifts: Rules, conditions: Conditions) -> Rules:
    """For each itemset the most confident rule that the filters allow, on the side that holds it more often."""
    sets = shifts.itemsets()
    each, lefts = shifts.at(sets.owners()), each_left_out(sets)
    counts = sample.count(lefts, each["stretch"]), each.both_count
    rules = Rules(lefts, sets, np.arange(lefts.n), sets.owners(), *counts, {**each.columns, "right_item": sets.values})
    rules = conditions.filtered(rules)
    left_counts = np.where(rules["rises"], rules.left_count[1], rules.left_count[0])
    return rules.at(best_of_each(rules.whole, left_counts, -rules["right_item"]))


def _are_linked(sample: Sample, links: Rules) -> Flags:
    together, left = (
        expected_unlinked(sample, sets, links["stretch"]) for sets in (links.itemsets(), links.antecedents())
    )
    chances = (together / left.clip(np.finfo(np.float64).eps)).clip(0, 1)
    log_p = log_binomial_tail(links.both_count.ravel(), links.left_count.ravel(), chances.ravel()).reshape(2, -1)
    return np.asarray(
        (log_p <= np.log(_LINKED_CHANCE)) & (links.both_count >= _LINKED_RATIO * chances * links.left_count)
    )


def _kinds(sample: Sample, shifts: Rules) -> pl.Series:
    are_links = bool((shifts.sizes() > 1).any())
    is_there = _are_linked(sample, shifts) if are_links else shifts.both_count > 0
    in_lesser, in_greater = np.where(shifts["rises"], is_there, is_there[::-1])
    pair = np.where(shifts["has_ended"], 4, 2 * are_links + (in_greater & ~in_lesser))
    return _KINDS.gather(2 * pair + shifts["rises"])


def _n_customers(sample: Sample, shifts: Rules) -> pl.Series:
    """The distinct known ones on the side that holds the itemset more often."""
    if not sample.customers.any():
        return pl.repeat(None, shifts.n, dtype=pl.Int64, eager=True)
    held = Holders(sample, shifts.itemsets()).rows(shifts["stretch"], ~shifts["rises"], shifts["rises"])
    customers = Ragged(held.offsets, sample.customers[held.values].astype(np.int32))
    return pl.Series(recode(customers, np.arange(-1, sample.customers.max())).lengths)


def _median_values(sample: Sample, items: Ints) -> Floats:
    rows, found = sample.rows, None
    if len(items) and (values := rows.line_values()) is not None:
        entries = np.flatnonzero(np.isin(rows.rows.values, items, kind="table"))
        weights = sample.weights[rows.rows.offsets.searchsorted(entries, "right") - 1]
        found = medians([sales_of(rows.rows.values[entries], values[entries], weights)], len(rows.labels))
    return np.full(len(items), np.nan) if found is None else found[items]


def lines_of(sample: Sample, folded: Folded) -> pl.DataFrame:
    """A row for each shift, of only items or only links, still in item codes and with `p_chance` as a log."""
    shifts, n_items = folded.shifts, len(sample.rows.labels)
    stretches, value = shifts["stretch"], _median_values(sample, shifts["right_item"])
    # The few days of a shift may hold no weekday to compare its end with.
    trials = np.where(shifts["has_ended"], shifts.left_count, shifts["trials"])
    right_counts = sample.count(singletons(shifts["right_item"]), stretches)
    figures = zip(sample.totals(stretches), shifts.both_count, shifts.left_count, right_counts, strict=True)
    sides = [Counts(n, n_items, both, left, right.copy, shifts.sizes()) for n, both, left, right in figures]
    expected = np.minimum(shifts.both_count[0] * trials[1] / trials[0].clip(1), shifts.left_count[1])
    itemsets = shifts.antecedents(), shifts.consequents(), folded.also, Folded.of(shifts).also
    columns = {
        "kind": _kinds(sample, shifts),
        **{
            name: list_column(sets.offsets, pl.Series(sets.values))
            for name, sets in zip(ITEM_COLUMNS, itemsets, strict=True)
        },
        **before_and_after(
            {"count": shifts.both_count, "antecedent_count": shifts.left_count} | compared_measures(sides)
        ),
        "expected": expected,
        "p_chance": shifts["log_p"] + shifts["log_tests"],
        "customers": _n_customers(sample, shifts),
        "worth": (shifts.both_count[1] - expected) * value,
        "value_before": shifts.both_count[0] * value,
        **{name: shifts[name] for name in ("ongoing", "rises", "segment")},
        **dict(zip(("first", "start", "stop", "last"), stretches, strict=True)),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def ranked(lines: pl.DataFrame) -> pl.DataFrame:
    """News first, and then the largest sums of money, or else the surest."""
    return lines.sort("ongoing", -pl.col("worth").abs(), "p_chance", nulls_last=True, maintain_order=True)


def by_family(sample: Sample, items: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """One line for the items of a family that shift alike. It has the figures of the first, and the money of all."""
    if items.height < 2:
        return items
    items, code = ranked(items), pl.col("consequent").list.first()
    codes = items.select(code.unique(maintain_order=True)).to_series()
    variants = Variants(vocabulary)
    items = items.with_columns(family=code.replace_strict(codes, variants.families(codes)))
    # The items of a new range are told from each other only as each sells its first few.
    launch = pl.col("start").filter("ongoing").max().over("segment", "family", "kind")
    items = items.with_columns(
        pl.col("ongoing") | ((pl.col("kind") == "appeared") & (pl.col("start") <= launch + TOGETHER)).fill_null(False)
    )
    keys, sums = ["segment", "family", "kind", "ongoing"], ["worth", "value_before"]
    lines = items.group_by(keys, maintain_order=True).agg(
        pl.exclude("also", *sums).first(),
        *(pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in sums),
        also=code.slice(1),
    )
    return _with_successors(sample, lines, vocabulary, variants).select(items.drop("family").columns)


def _with_successors(sample: Sample, lines: pl.DataFrame, vocabulary: Vocabulary, variants: Variants) -> pl.DataFrame:
    """A fall and a rise in one family are one line, if the rise made up for the fall and their group stayed level.

    Names that share only a word or two, such as a colour or a pattern, make a family but no successor.
    """
    lines = lines.with_row_index("line").with_columns(members=pl.concat_list("consequent", "also"))
    shifts = lines.filter(~pl.col("kind").is_in(["rise ended", "fall ended"]))
    pairs = shifts.filter(~pl.col("rises")).join(
        shifts.filter("rises"), ["segment", "family"], suffix="_new", maintain_order="left_right"
    )
    pairs = pairs.filter((pl.col("start") - pl.col("start_new")).abs() <= TOGETHER)
    firsts = pairs.select(pl.col("members", "members_new").list.first()).iter_rows()
    pairs = pairs.filter(pl.Series([variants.alike(old, new, SUCCESSOR) for old, new in firsts], dtype=pl.Boolean))
    pairs = pairs.filter(pl.Series(list(_are_replaced(sample, pairs, vocabulary)), dtype=pl.Boolean))
    pairs = pairs.filter(pl.col("line").is_first_distinct()).filter(pl.col("line_new").is_first_distinct())
    ongoing = pl.col("ongoing") & pl.col("ongoing_new")
    replaced = pairs.select("line", ongoing, kind=pl.lit("replaced"), replaced_by="members_new")
    return lines.update(replaced, "line").filter(~pl.col("line").is_in(pairs["line_new"].implode()))


def _are_replaced(sample: Sample, pairs: pl.DataFrame, vocabulary: Vocabulary) -> Iterator[bool]:
    if pairs.is_empty():
        return
    running = sample.running_counts(singletons(np.arange(len(vocabulary.labels))))
    groups = pl.Series(vocabulary.groups, dtype=pl.String)
    for pair in pairs.iter_rows(named=True):
        stretch = np.array([pair[name] for name in ("first", "start", "stop", "last")])
        (before, after), (n_before, n_after) = sides(running[stretch]), sample.totals(stretch)
        gains = after - before * (n_after / n_before)
        lost, gained = -gains[pair["members"]].sum(), gains[pair["members_new"]].sum()
        group = groups[pair["family"]]
        net = gained - lost if group is None else gains[(groups == group).arg_true()].sum()
        yield bool(max(abs(gained - lost), abs(net)) < _LEVEL * lost)
