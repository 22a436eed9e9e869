"""Predictors among baskets, where a condition is an item and baskets are compared with those of their size."""

from functools import partial

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged, Words, offsets_of, ragged
from rulebase._core.itemsets import count_marked, recode, take
from rulebase._engine import Rows
from rulebase.analysis.predictors.catalogue import Catalogue
from rulebase.analysis.predictors.conditions import Operator, packed
from rulebase.analysis.predictors.outcomes import Outcome
from rulebase.analysis.predictors.search import OutcomeSearch, first_of_each_kind, strengths
from rulebase.analysis.predictors.shortlist import Found, ListOptions, ranks_within, short_list
from rulebase.analysis.score import coded_for
from rulebase.data.items import Label, Vocabulary
from rulebase.data.transactions import Transactions
from rulebase.readers.values import written_out

_MOST_ITEMS = 64
# Basket sizes within this factor count as alike. Up to ten items, that keeps all sizes apart.
_ALIKE = 1.1
_OTHERS_A_CASE = 2.0 ** np.arange(-4, 9)


def predictors(
    batch: Transactions, vocabulary: Vocabulary, target: Label, ignore: list[Label], wanted: ListOptions
) -> pl.DataFrame:
    rows = take(batch.rows, written_out(batch.weights)) if batch.is_weighted else batch.rows
    codes, (item,) = np.arange(len(batch.labels)), vocabulary.codes([target])
    outcome = Outcome(vocabulary.shown[item], count_marked(rows, codes == item) > 0)
    codes[[item, *vocabulary.codes(ignore)]] = -1
    baskets = Rows(recode(rows, codes), len(codes))
    search, matching = partial(_findings, baskets, vocabulary), partial(_matching, baskets, vocabulary)
    return short_list(search, matching, [outcome], wanted, vocabulary.shown.dtype)


def holders(sides: pl.Series, batch: Transactions, vocabulary: Vocabulary) -> Ragged:
    """For each itemset, the baskets that hold it."""
    sets, occur = coded_for(batch, sides, vocabulary)
    found = batch.counter.holders(take(sets, np.flatnonzero(occur)))
    return Ragged(found.offsets[offsets_of(occur)], found.values)


def _findings(baskets: Rows, vocabulary: Vocabulary, rows: Ints, is_case: Flags, alpha: float) -> Found:
    rows = first_of_each_kind(_matched_by_size(rows, is_case[rows], baskets.sets.lengths[rows]), is_case)
    baskets, is_case = baskets.take(rows), is_case[rows]
    cases = baskets.take(np.flatnonzero(is_case))
    scores = strengths(cases.item_counts, baskets.item_counts, cases.n, baskets.n)
    items = np.sort(np.argsort(-scores)[: min(_MOST_ITEMS, np.count_nonzero(scores > 0))])
    catalogue = Catalogue(_as_table(baskets, items), [Operator.IS])
    found = OutcomeSearch(catalogue, is_case, int(np.count_nonzero(baskets.item_counts)), alpha).findings()
    shown = [vocabulary.shown[int(catalogue.condition(each).column)] for each in range(catalogue.n)]
    return {tuple(shown[each] for each in rule): log_p for rule, log_p in found.items()}


def _matching(baskets: Rows, vocabulary: Vocabulary, rules: list[tuple[Label, ...]]) -> Words:
    found = baskets.holders(ragged(map(vocabulary.codes, rules)))
    matches = np.zeros((found.n, (baskets.n + 63) // 64), np.uint64)
    for number, bits in enumerate(matches):
        bits[:] = packed(np.bincount(found.at(number), minlength=baskets.n) > 0)
    return matches


def _as_table(baskets: Rows, items: Ints) -> pl.DataFrame:
    """A column for each of these items, named by its code, with a value only where a basket holds it."""
    place_of = np.full(baskets.n_items, -1)
    place_of[items] = np.arange(len(items))
    held: Ragged = recode(baskets.sets, place_of)
    cells = np.full((len(items), baskets.n), np.nan)
    cells[held.values, held.owners()] = 1
    return pl.DataFrame(dict(zip(map(str, items), cells, strict=True)))


def _matched_by_size(rows: Ints, is_case: Flags, sizes: Ints) -> Ints:
    """Some of the rows, among which cases are equally common at every size.

    Big baskets hold everything, so without this every item would seem to foretell every other.
    """
    classes = (np.log1p(sizes) / np.log(_ALIKE)).astype(np.int64)
    groups, n_groups = 2 * classes + is_case, 2 * classes.max(initial=0) + 2
    others, cases = np.bincount(groups, minlength=n_groups).reshape(-1, 2).T
    # Of the possible numbers of other rows to a case, take the one that leaves the tests the most power.
    ratios = _OTHERS_A_CASE[:, np.newaxis]
    units = np.minimum(cases // np.maximum(1 / ratios, 1), others // np.maximum(ratios, 1))
    kept_cases, kept_others = units * np.maximum(1 / ratios, 1), units * np.maximum(ratios, 1)
    best = np.argmax(kept_others.sum(axis=1) / (1 + _OTHERS_A_CASE))
    quotas = np.column_stack([kept_others[best], kept_cases[best]]).ravel()
    return rows.compress(ranks_within(groups) < quotas[groups])
