"""The evidence that a change is judged by: the periods that are compared, and the exact rules that it broke."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.itemsets import each_left_out, recode, singletons, subtract, take, unite
from rulebase._core.sorting import dictionary_ranks
from rulebase._engine import Lattice, Rows
from rulebase.analysis.changes.comparison import Comparison, WholeComparison, vocabulary_of
from rulebase.analysis.shifts.listing import ShiftSearch
from rulebase.analysis.shifts.timeline import latest_beside
from rulebase.data.items import codes_in, list_column
from rulebase.data.transactions import Transactions
from rulebase.rules.groups import null_model_of
from rulebase.rules.query import Query
from rulebase.rules.ranking import sorted_positions
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Snapshot
from rulebase.stats.significance import log_correction, log_excess_tail, log_fisher_tail


class Evidence(NamedTuple):
    """The shifts of a change, and the numbers of transactions that it sets against each other.

    An add looks back over the model's transactions. A removal compares those that stay with those that went. Of two
    models that both have rows of their own, only those count. A repeated add has the shifts of the last add.
    """

    kind: Literal["add", "repeat", "removal", "own"]
    totals: tuple[int, int]
    shifts: pl.DataFrame


def search_in(comparison: Comparison, query: Query) -> ShiftSearch:
    """Over the items of both states, in label order."""
    labels = WholeComparison(*comparison.snapshots()).labels
    return ShiftSearch(vocabulary_of(comparison, labels), comparison.settings[1], query)


def evidence_of(comparison: Comparison, search: ShiftSearch) -> Evidence:
    (old, new), (gone, come) = comparison.snapshots(), comparison.rows()
    if gone.n and not come.n:
        stay = latest_beside(new.history, gone)
        return Evidence("removal", (gone.total, stay.total), search.between(gone, stay))
    if gone.n and comparison.tally is None:
        return Evidence("own", (gone.total, come.total), search.between(gone, come))
    if come.n and old.n:
        return Evidence("add", (old.n, come.total), search.of_add(old.history, come))
    if comparison.tally and comparison.tally.skipped and any(part.n_added for part in new.history.summaries):
        return Evidence("repeat", (old.n, 0), search.of_add(new.history, come))
    return Evidence("add", (old.n, come.total), search.between(gone, gone))


# A rule of 75% confidence still has no exception in 10 cases about once in 20. So fewer cases are no sign of exactness.
_LEAST_COUNT = 10
_MOST_CONDITIONS = 3
# Long transactions break rules by the square of their length. Only the commonest are weighed, up to so many items.
_MOST_ITEMS = 500_000
# A rule with nothing on its left has no shorter rule to compare with, so it is tested against this confidence.
_NULL_CONFIDENCE = 0.5


class Culprit(NamedTuple):
    id: int | str
    n_items: int
    n_rules: int


def breakers_of(rows: Rows, rules: Rules) -> Ragged:
    """For each rule, the positions of the rows that hold its antecedent but not all of it."""
    each = np.arange(rules.n)
    return subtract(rows.holders(rules.antecedents()), each, rows.holders(rules.itemsets()), each)


def culprits_of(come: Transactions, rules: Rules, top: int) -> list[Culprit]:
    """The transactions that break the most of the rules."""

    def n_held(sets: Ragged, positions: Indices) -> Ints:
        used, n_rules = np.unique(positions, return_counts=True)
        holders = come.counter.holders(take(sets, used))
        return np.bincount(holders.values, n_rules.repeat(holders.lengths), come.n).astype(np.int64)

    n_broken, sizes = n_held(rules.lefts, rules.left) - n_held(rules.wholes, rules.whole), come.rows.lengths
    worst = np.argsort(-n_broken, kind="stable")[: min(top, np.count_nonzero(n_broken))].tolist()
    return [Culprit(come["id"][row], int(sizes[row]), int(n_broken[row])) for row in worst]


def broken_with_evidence(before: Snapshot, come: Transactions, search: ShiftSearch) -> pl.DataFrame:
    """Rules to one item that never failed, by more than chance, until now. The commonest come first."""
    rows = come.coded_by(before.labels).counter
    rules = _broken_rules(before.lattice().reaching(_LEAST_COUNT), rows)
    new_code = codes_in(search.vocabulary.labels, before.labels)
    rules = rules.at(search.conditions.filtered(rules.recoded(new_code)).left)
    rules = rules.at(_had_evidence(before, rules, search.alpha))
    rules = rules.at(sorted_positions(-rules.both_count, dictionary_ranks(rules.antecedents())))
    breakers = breakers_of(rows, rules)
    columns = {
        "antecedent": search.vocabulary.column(recode(rules.antecedents(), new_code)),
        "consequent": search.vocabulary.column(recode(rules.consequents(), new_code)),
        "count_before": rules.both_count,
        "broken_by": list_column(breakers.offsets, come["id"][breakers.values]),
    }
    return pl.DataFrame(columns)


def _broken_rules(lattice: Lattice, rows: Rows) -> Rules:
    """From a short generator to each item of its closure that some row with the generator lacks."""
    exact = _broken_generators(lattice, rows)
    concepts, each = lattice.concept_of[exact], np.arange(len(exact))
    lefts, intents = take(lattice.generators, exact), take(lattice.intents, concepts)
    lost = subtract(intents, each, rows.close(lefts, intents).items, each)
    antecedents, counts = take(lefts, lost.owners()), lattice.counts[concepts][lost.owners()]
    return Rules.of(antecedents, unite(antecedents, singletons(lost.values)), counts, counts)


def _broken_generators(lattice: Lattice, rows: Rows) -> Ints:
    """The short generators that more of the rows hold than hold their closure, the commonest first."""
    lengths, sizes = lattice.generators.lengths, lattice.intents.lengths[lattice.concept_of]
    exact = np.flatnonzero((lengths <= _MOST_CONDITIONS) & (lengths < sizes))
    concepts, position = np.unique(lattice.concept_of[exact], return_inverse=True)
    broken = exact[rows.count(take(lattice.generators, exact)) > rows.count(take(lattice.intents, concepts))[position]]
    return broken[sizes[broken].cumsum() <= _MOST_ITEMS]


def _had_evidence(before: Snapshot, rules: Rules, alpha: float) -> Flags:
    """Whether so many cases without a failure are beyond each shorter rule, and beyond the null model."""
    sizes, had_evidence = rules.sizes(), np.zeros(rules.n, np.bool_)
    for size in np.unique(sizes).tolist():
        log_level = np.log(alpha / size) - log_correction(before.n_items, size, shortest=1)
        had_evidence[sizes == size] = _log_p_of_no_failure(before, rules.at(sizes == size)) <= log_level
    return had_evidence


def _log_p_of_no_failure(before: Snapshot, rules: Rules) -> Floats:
    """Of rules of one length."""
    null, antecedents, wholes, counts = null_model_of(before), rules.antecedents(), rules.itemsets(), rules.both_count
    effects = null.spread(wholes.values.reshape(rules.n, -1)).design_effect
    if not len(owners := antecedents.owners()):
        return log_excess_tail(counts, counts, counts * _NULL_CONFIDENCE, effects)
    chances = null.expected(wholes) / null.expected(antecedents).clip(np.finfo(np.float64).tiny)
    log_p, shorter = log_excess_tail(counts, counts, counts * chances, effects), each_left_out(antecedents)
    among, hits = before.count(concatenate([shorter, unite(shorter, take(rules.consequents(), owners))])).reshape(2, -1)
    cells = np.array([counts[owners], counts[owners], hits, among]) / effects[owners]
    np.maximum.at(log_p, owners, log_fisher_tail(*cells))
    return log_p
