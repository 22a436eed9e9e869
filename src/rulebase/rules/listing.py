"""From a query to its rules, under the size guard: filters first, then ranks, and labels last."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from rulebase._core import progress
from rulebase._core.messages import InputError, LimitExceededError, TooLargeError, spelt
from rulebase._engine import Lattice
from rulebase.rules.bases import Basis
from rulebase.rules.conditions import Conditions
from rulebase.rules.figures import counts_of, rules_frame, short_pieces, too_large, within_bounds
from rulebase.rules.findings.search import all_findings
from rulebase.rules.groups import Subject, grouped
from rulebase.rules.query import FINDINGS, Query
from rulebase.rules.ranking import Ranking
from rulebase.rules.rules import PIECE, Rules, joined
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import badness

# A listing may look at this many rules for each that the size guard lets it keep.
_LOOKS_PER_RULE = 20


def subject_of(snapshot: Snapshot, query: Query) -> Subject:
    """What the query's rules are about. Only findings can be between groups, or have an error rate."""
    if query.basis and (query.between_groups or "alpha" in query.options):
        option = spelt("between_groups", True) if query.between_groups else spelt("alpha", query.options["alpha"])
        raise InputError(f"{option} is for findings. Ask for them with {spelt('basis', FINDINGS)}.")
    return grouped(snapshot) if query.between_groups else snapshot


def _select(snapshot: Snapshot, subject: Subject, query: Query) -> Rules:
    return _from_lattice(snapshot, query.basis, query) if query.basis else all_findings(subject, query)


def select(snapshot: Snapshot, query: Query) -> Rules:
    """The rules in the snapshot's item codes."""
    if query.between_groups:
        raise InputError(f"This needs rules about items, so it cannot take {spelt('between_groups', True)}.")
    return _select(snapshot, subject_of(snapshot, query), query)


def rules_table(snapshot: Snapshot, query: Query) -> pl.DataFrame:
    subject, columns = subject_of(snapshot, query), query.columns()
    return rules_frame(subject, _select(snapshot, subject, query), columns, query.limit(snapshot.settings))


def passing(subject: Subject, query: Query, rules: Rules) -> Rules:
    """Those of any rules that pass the query's filters."""
    return within_bounds(subject, query, query.conditions(subject.vocabulary, subject.settings).filtered(rules))


def basis_rules(basis: Basis, lattice: Lattice, conditions: Conditions) -> Rules:
    """All rules that meet the conditions."""
    with suppress(LimitExceededError):
        return _all_of(_pieces(basis, lattice, conditions), conditions.limit)
    raise _too_many(basis, conditions.limit)


def _too_many(basis: Basis, limit: int) -> TooLargeError:
    return too_large(
        f"The {basis.name} basis passes the limit of {limit:,} rules. Try a higher "
        f"{spelt('min_count')} or {spelt('min_confidence')}, a filter on items or lengths, or {spelt('top')}."
    )


def _pieces(basis: Basis, lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    n_seen = 0
    for piece in (piece for rules in basis.rules(lattice, conditions) for piece in short_pieces(rules)):
        if (n_seen := n_seen + piece.n) > _LOOKS_PER_RULE * max(conditions.limit, 10 * lattice.size):
            raise LimitExceededError
        yield conditions.applied(piece)
        if n_seen > PIECE:
            progress.report("Listing rules", n_seen / (n_seen + 4 * PIECE))


def _all_of(pieces: Iterable[Rules], limit: int) -> Rules:
    kept, n_kept = [], 0
    for piece in pieces:
        if (n_kept := n_kept + piece.n) > limit:
            raise LimitExceededError
        kept.append(piece)
    return joined(kept)


def _from_lattice(snapshot: Snapshot, basis: Basis, query: Query) -> Rules:
    conditions, order = query.conditions(snapshot.vocabulary, snapshot.settings), query.order()
    ranking = Ranking(query.top)
    hinted = replace(conditions, least_interest=lambda: max(0.0, -ranking.bar)) if order == "interest" else conditions
    lattice = snapshot.lattice("none" if query.must_occur else basis.bottom)
    pieces = (within_bounds(snapshot, query, each) for each in _pieces(basis, lattice, hinted))
    with suppress(LimitExceededError):
        if order is None:
            return _all_of(pieces, conditions.limit)
        for piece in pieces:
            ranking.offer(piece, badness(order, counts_of(snapshot, piece)))
            if ranking.n > conditions.limit:
                raise LimitExceededError
        return ranking.best_first()
    raise _too_many(basis, conditions.limit)
