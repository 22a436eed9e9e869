"""From a query to its rules, under the size guard: filters first, then ranks, and labels last."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Flags
from rulebase._core.errors import InputError, LimitExceededError, TooLargeError
from rulebase._core.spelling import spelt
from rulebase._engine import Lattice
from rulebase.rules.bases.names import basis_named
from rulebase.rules.bases.rules import ANY_LENGTH, PIECE, Basis, Conditions, Rules, joined
from rulebase.rules.figures import best_first, counts_of, fits, rules_frame, short_pieces
from rulebase.rules.findings.best import DEFAULT_MAX_ANTECEDENT, Findings, Wanted, findings
from rulebase.rules.groups import Grouped, Subject, chance_for, columns_of
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot
from rulebase.stats.corrections import DEFAULT_ALPHA, checked_alpha
from rulebase.stats.measures import badness, values_of

# A listing may look at this many rules for each that the size guard lets it keep.
_LOOKS_PER_RULE = 20
# A refusal looks for a threshold that gives no more rules than this, so that it comes quickly.
_MODEST_LISTING = 1_000_000
_BISECTIONS = 3


class _TooManyRulesError(TooLargeError):
    def __str__(self) -> str:
        return (
            f"There are more rules than the limit allows. Raise {spelt('min_confidence')}, or filter. {_raise_limit()}"
        )


def _raise_limit() -> str:
    return f"Or raise the limit with {spelt('max_size')}."


def is_base_rate(rules: Rules) -> Flags:
    """An inexact rule with an empty antecedent only restates a support."""
    return np.asarray((rules.lefts.lengths_at(rules.left) == 0) & (rules.both_count < rules.left_count))


def _within_bounds(subject: Subject, query: Query) -> Callable[[Rules], Rules]:
    bounds = query.bounds()

    def keep(rules: Rules) -> Rules:
        if not query.base_rates:
            rules = rules.at(~is_base_rate(rules))
        if not bounds:
            return rules
        counts = counts_of(subject, rules)
        return rules.at(np.all([holds(values_of(name, counts), value) for name, value, holds in bounds], axis=0))

    return keep


def basis_rules(
    basis: Basis, lattice: Lattice, conditions: Conditions, keep: Callable[[Rules], Rules] | None = None
) -> Rules:
    """The rules that meet the conditions, under the size guard. `keep` thins each piece as it comes."""
    pieces, n_kept, n_seen = [], 0, 0
    try:
        for piece in (piece for rules in basis.rules(lattice, conditions) for piece in short_pieces(rules)):
            pieces.append(keep(conditions.applied(piece)) if keep else conditions.applied(piece))
            n_kept, n_seen = n_kept + pieces[-1].n, n_seen + piece.n
            if n_kept > conditions.limit or n_seen > _LOOKS_PER_RULE * max(conditions.limit, 10 * lattice.size):
                raise LimitExceededError
            if n_seen > PIECE:
                progress.report("Listing rules", n_seen / (n_seen + 4 * PIECE))
    except LimitExceededError:
        raise _TooManyRulesError from None
    return joined(pieces)


class _Leaders:
    """Thins each piece of a listing to the rules that are among the best so far."""

    def __init__(self, subject: Subject, measure: str, top: int) -> None:
        self._subject, self._measure, self._top = subject, measure, top
        self._scores, self._worst = np.zeros(0), math.nan

    def least_interest(self) -> float:
        return -self._worst if self._measure == "interest" and self._worst < 0 else 0.0

    def among(self, rules: Rules) -> Rules:
        scores = badness(self._measure, counts_of(self._subject, rules))
        self._scores = np.append(self._scores, scores[~(scores > self._worst)])
        if len(self._scores) >= self._top:
            self._scores = np.partition(self._scores, self._top - 1)[: self._top]
            self._worst = self._scores[-1]
        rules = rules.at(~(scores > self._worst))
        return best_first(self._subject, rules, self._measure, self._top) if rules.n > self._top else rules


def _from_lattice(snapshot: Snapshot, query: Query) -> Rules:
    basis, conditions = basis_named(query.basis), query.conditions(snapshot.vocabulary, snapshot.settings)
    within_bounds, order, top = _within_bounds(snapshot, query), query.order(), query.most()
    leaders = _Leaders(snapshot, order, top) if order and top else None

    def keep(rules: Rules) -> Rules:
        return leaders.among(within_bounds(rules)) if leaders else within_bounds(rules)

    try:
        hinted = replace(conditions, least_interest=leaders.least_interest) if leaders else conditions
        rules = basis_rules(basis, snapshot.lattice(basis.bottom), hinted, keep)
    except _TooManyRulesError:
        pass
    else:
        return best_first(snapshot, rules, order, top) if order else rules
    raise TooLargeError(
        f"The {query.basis} basis passes the limit of {conditions.limit:,} rules. "
        f"{spelt('min_count', _count_that_fits(snapshot, basis, conditions))} would fit. "
        f"So may a higher {spelt('min_confidence')}, a filter on items or lengths, or {spelt('top')}. {_raise_limit()}"
    )


def _count_that_fits(snapshot: Snapshot, basis: Basis, conditions: Conditions) -> int:
    """Doubles the number of concepts while their rules stay well within the limit, and then narrows the gap."""
    lattice, modest = snapshot.lattice(), replace(conditions, limit=min(conditions.limit, _MODEST_LISTING))

    def is_modest(count: int) -> bool:
        try:
            return fits(int(basis_rules(basis, lattice.reaching(count), modest).sizes().sum()), conditions.limit)
        except TooLargeError:
            return False

    too_low, fitting = int(lattice.counts.min(initial=snapshot.n)), snapshot.n + 1
    for count in np.unique(lattice.counts[lattice.n >> np.arange(1, 33)])[::-1].tolist() if lattice.n else ():
        if count <= too_low or not is_modest(count):
            too_low = max(too_low, count)
            break
        fitting = count
    for _ in range(_BISECTIONS):
        between = np.unique(lattice.counts[(too_low < lattice.counts) & (lattice.counts < fitting)])
        if not len(between):
            return too_low + 1
        count = int(between[len(between) // 2])
        too_low, fitting = (too_low, count) if is_modest(count) else (count, fitting)
    return fitting


def subject_of(snapshot: Snapshot, query: Query) -> Subject:
    return Grouped(snapshot) if query.is_for_findings and query.between_groups else snapshot


def _too_many_findings(limit: int) -> TooLargeError:
    return TooLargeError(
        f"There are more findings than the limit of {limit:,}. Ask for the best with "
        f"{spelt('top', min(limit, 100))}, or for short ones with {spelt('max_antecedent', 1)}. {_raise_limit()}"
    )


def search(subject: Subject, query: Query, max_steps: float = math.inf) -> Findings:
    """The findings for a query, as far as the size guard and `max_steps` let the search go."""
    conditions, threshold = query.conditions(subject.vocabulary, subject.settings), subject.settings.threshold
    order, least, most = query.order(), conditions.antecedent.min_length, conditions.antecedent.max_length
    wanted = Wanted(
        conditions,
        _within_bounds(subject, query),
        max_antecedent=max(DEFAULT_MAX_ANTECEDENT, least) if most == ANY_LENGTH else most,
        min_count=0 if threshold.kind == "auto" else threshold.count_for(subject.n),
        alpha=DEFAULT_ALPHA if query.alpha is None else checked_alpha(query.alpha),
        top=query.most() if order == "p_chance" else None,
        every_direction=query.every_direction,
        max_steps=max_steps,
    )
    column_of = columns_of(subject.vocabulary, subject.settings).number_of
    try:
        rules, searched_to = findings(subject.counter, column_of, chance_for(subject), wanted)
    except LimitExceededError:
        raise _too_many_findings(conditions.limit) from None
    return Findings(
        rules if order in (None, "p_chance") else best_first(subject, rules, order, query.most()), searched_to
    )


def _select(subject: Subject, snapshot: Snapshot, query: Query) -> Rules:
    if not query.is_for_findings:
        return _from_lattice(snapshot, query)
    rules, searched_to = search(subject, query)
    if rules.n > (limit := query.limit(subject.settings)):
        raise _too_many_findings(limit)
    if searched_to is not None:
        raise TooLargeError(
            f"The search for findings with {searched_to + 1} items on the left passes the size limit. "
            f"{spelt('max_antecedent', searched_to)} would fit. So may {spelt('top', 100)}, a higher threshold, "
            f"or a filter on the right side. {_raise_limit()}"
        )
    return rules


def select(snapshot: Snapshot, query: Query) -> Rules:
    """The rules in the snapshot's item codes."""
    if query.between_groups:
        raise InputError(f"This needs rules about items, so it cannot take {spelt('between_groups', True)}.")
    return _select(snapshot, snapshot, query)


def rules_table(snapshot: Snapshot, query: Query) -> pl.DataFrame:
    subject, columns = subject_of(snapshot, query), query.columns()
    return rules_frame(subject, _select(subject, snapshot, query), columns, query.limit(snapshot.settings))
