"""The exact rules that new transactions broke: which had evidence, and which transactions broke them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.itemsets import each_left_out, recode, singletons, subtract, take, unite
from rulebase._core.sorting import dictionary_ranks
from rulebase._engine import Lattice, Rows
from rulebase.analysis.shifts.listing import ShiftSearch
from rulebase.data.items import codes_in, list_column
from rulebase.data.transactions import Transactions
from rulebase.rules.groups import null_model_of
from rulebase.rules.ranking import sorted_positions
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Snapshot
from rulebase.stats.significance import log_correction, log_excess_tail, log_fisher_tail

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
