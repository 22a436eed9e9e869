"""From a basis to a table of rules: filters first, then measures, and labels last."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Ints, Ragged
from rulebase._core.errors import InputError, LimitExceededError, TooLargeError, unknown
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice.lattice import Lattice
from rulebase.data.items import Label, Vocabulary
from rulebase.data.thresholds import Share, exact_share, whole_number
from rulebase.readers.iterables import as_label
from rulebase.rules.bases import basis_named
from rulebase.rules.bases.rules import ANY_LENGTH, PIECE, Basis, Conditions, Rules, Side, joined
from rulebase.state.guard import RAISE_LIMIT
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import STANDARD, Counts, badness, checked_name, columns_of, values_of

Items = Label | Iterable[Label]
# A listing may look at this many rules for each that the size guard lets it keep.
_LOOKS_PER_RULE = 20


def item_list(items: Items | None) -> list[Label]:
    """One item or several."""
    cells = items if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]
    return [label for label in map(as_label, cells) if label is not None]


@dataclass(frozen=True)
class Query:
    """Which rules are wanted. `docs/rules.md` describes each option."""

    basis: str = "compact"
    min_confidence: Share = 0.0
    antecedent_has: Items = ()
    antecedent_lacks: Items = ()
    consequent_has: Items = ()
    consequent_lacks: Items = ()
    has: Items = ()
    lacks: Items = ()
    min_antecedent: int = 0
    max_antecedent: int = ANY_LENGTH
    min_consequent: int = 0
    max_consequent: int = ANY_LENGTH
    min_lift: float | None = None
    at_least: Mapping[str, float] | None = None
    at_most: Mapping[str, float] | None = None
    base_rates: bool = True
    top: int | None = None
    by: str | None = None
    measures: str | Iterable[str] = ()
    max_size: int | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From keywords, of which None means not given."""
        names = [each.name for each in fields(cls)]
        for name in options.keys() - names:
            raise unknown("option", name, names)
        return cls(**{name: value for name, value in options.items() if value is not None})

    def conditions(self, vocabulary: Vocabulary, limit: int) -> Conditions:
        def side(has: Items, lacks: Items, *lengths: str) -> Side:
            required, barred = (tuple(vocabulary.codes(item_list(items))) for items in (has, lacks))
            return Side(required, barred, *(whole_number(name, getattr(self, name), 0) for name in lengths))

        return Conditions(
            len(vocabulary.labels),
            limit if self.max_size is None else whole_number("max_size", self.max_size, 1),
            exact_share("min_confidence", self.min_confidence),
            side(self.antecedent_has, self.antecedent_lacks, "min_antecedent", "max_antecedent"),
            side(self.consequent_has, self.consequent_lacks, "min_consequent", "max_consequent"),
            side(self.has, self.lacks),
        )

    def bounds(self) -> list[tuple[str, float, Callable[..., Any]]]:
        bounds: list[tuple[str, Any, Callable[..., Any]]] = []
        bounds += [(name, value, np.greater_equal) for name, value in (self.at_least or {}).items()]
        bounds += [(name, value, np.less_equal) for name, value in (self.at_most or {}).items()]
        bounds += [] if self.min_lift is None else [("lift", self.min_lift, np.greater_equal)]
        for name, value, _ in bounds:
            if not isinstance(value, numbers.Real) or value != value:
                raise InputError(f"The bound on {checked_name(name)} must be a number, not {value!r}.")
        return [(checked_name(name), float(value), compare) for name, value, compare in bounds]

    def order(self) -> str | None:
        """The measure to sort by, if any."""
        return checked_name(self.by) if self.by else None if self.top is None else "interest"

    def columns(self) -> tuple[str, ...]:
        """The usual measures, and those that the query names."""
        named = [self.measures] if isinstance(self.measures, str) else list(self.measures)
        named += [name for name, _, _ in self.bounds()] + ([order] if (order := self.order()) else [])
        return tuple(dict.fromkeys([*STANDARD, *map(checked_name, named)]))


def basis_rules(
    basis: Basis, lattice: Lattice, conditions: Conditions, keep: Callable[[Rules], Rules] | None = None
) -> Rules:
    """The rules that meet the conditions, under the size guard. `keep` thins each piece as it comes."""
    pieces, n_kept, n_seen = [], 0, 0
    try:
        for piece in _short_pieces(basis.rules(lattice, conditions)):
            pieces.append(keep(conditions.applied(piece)) if keep else conditions.applied(piece))
            n_kept, n_seen = n_kept + pieces[-1].n, n_seen + piece.n
            if n_kept > conditions.limit or n_seen > _LOOKS_PER_RULE * max(conditions.limit, 10 * lattice.size):
                raise LimitExceededError
            if n_seen > PIECE:
                progress.report("Listing rules", n_seen / (n_seen + 4 * PIECE))
    except LimitExceededError:
        raise _TooManyRulesError from None
    return joined(pieces)


def _short_pieces(pieces: Iterator[Rules]) -> Iterator[Rules]:
    for piece in pieces:
        for start in range(0, max(piece.n, 1), 2 * PIECE):
            yield piece.at(np.s_[start : start + 2 * PIECE])


class _TooManyRulesError(TooLargeError):
    def __str__(self) -> str:
        return f"There are more rules than the limit allows. Raise --min-confidence, or filter. {RAISE_LIMIT}"


def counts_of(snapshot: Snapshot, rules: Rules, consequents: Ragged | None = None) -> Counts:
    def count_right() -> Ints:
        return snapshot.count(rules.consequents() if consequents is None else consequents)

    return Counts(snapshot.n, snapshot.n_items, rules.both_count, rules.left_count, count_right, rules.sizes())


def _best_first(snapshot: Snapshot, rules: Rules, measure: str, top: int | None) -> Rules:
    """Ties go to the higher count, then the higher confidence, then the order of the basis."""
    scores = badness(measure, counts_of(snapshot, rules))
    if top is not None and top < rules.n:
        close = ~(scores > np.partition(scores, top - 1)[top - 1])
        rules, scores = rules.at(close), scores[close]
    return rules.at(np.lexsort((rules.left_count, -rules.both_count, scores))[:top])


def _select(snapshot: Snapshot, lattice: Lattice, query: Query, conditions: Conditions) -> Rules:
    bounds, order = query.bounds(), query.order()
    top = None if query.top is None else whole_number("top", query.top, 1)

    def keep(rules: Rules) -> Rules:
        if not query.base_rates:
            rules = rules.at(~is_base_rate(rules))
        if bounds:
            counts = counts_of(snapshot, rules)
            rules = rules.at(
                np.all([compare(values_of(name, counts), bound) for name, bound, compare in bounds], axis=0)
            )
        return _best_first(snapshot, rules, order, top) if order and top and rules.n > top else rules

    rules = basis_rules(basis_named(query.basis), lattice, conditions, keep)
    return _best_first(snapshot, rules, order, top) if order else rules


def is_base_rate(rules: Rules) -> Any:
    """An inexact rule with an empty antecedent only restates a support."""
    return (rules.lefts.lengths_at(rules.left) == 0) & (rules.both_count < rules.left_count)


def select(snapshot: Snapshot, query: Query) -> Rules:
    conditions = query.conditions(snapshot.vocabulary, snapshot.settings.max_size)
    lattice = snapshot.lattice(basis_named(query.basis).bottom)
    try:
        return _select(snapshot, lattice, query, conditions)
    except _TooManyRulesError:
        pass
    raise TooLargeError(
        f"The {query.basis} basis passes the limit of {conditions.limit:,} rules. "
        f"--min-count {_count_that_fits(snapshot, query, conditions)} would fit. "
        f"So may a higher --min-confidence, a filter on items or lengths, or --top. {RAISE_LIMIT}"
    )


def _count_that_fits(snapshot: Snapshot, query: Query, conditions: Conditions) -> int:
    """Doubles the number of concepts for as long as their rules stay well within the limit."""
    lattice, basis, fitting = snapshot.lattice(), basis_named(query.basis), snapshot.n + 1
    modest = replace(conditions, limit=min(conditions.limit, 1_000_000))
    with suppress(TooLargeError):
        for count in np.unique(lattice.counts[lattice.n >> np.arange(1, 33)])[::-1] if lattice.n else ():
            basis_rules(basis, lattice.reaching(count), modest)
            fitting = int(count)
    return fitting


def rules_frame(snapshot: Snapshot, rules: Rules, columns: tuple[str, ...]) -> pl.DataFrame:
    vocabulary = snapshot.vocabulary

    def piece(start: int, stop: int) -> pl.DataFrame:
        these = rules.at(np.s_[start:stop])
        consequents = these.consequents()
        sides = {
            "antecedent": vocabulary.column(these.antecedents()),
            "consequent": vocabulary.column(consequents),
        }
        return pl.DataFrame(sides | columns_of(columns, counts_of(snapshot, these, consequents)))

    return pl.concat(in_pieces(piece, rules.n, PIECE, "Listing rules"))
