"""Which rules are wanted, as users say it. `docs/rules.md` describes each option."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np

from rulebase._core.errors import InputError, unknown
from rulebase._core.spelling import spelt
from rulebase.data.items import Label, Vocabulary
from rulebase.data.thresholds import Share, exact_share, whole_number
from rulebase.readers.iterables import as_label
from rulebase.rules.bases.names import FINDINGS, checked_basis
from rulebase.rules.bases.rules import ANY_LENGTH, Conditions, Side
from rulebase.rules.groups import columns_of, groups_of
from rulebase.state.snapshot import Settings
from rulebase.stats.measures import FINDINGS_ONLY, STANDARD, checked_name

Items = Label | Iterable[Label]
Names = str | Iterable[str]


class ItemFilters(TypedDict, total=False):
    """The filters on what a rule is about."""

    has: Items
    has_any: Items
    has_group: Names
    has_column: Names
    lacks: Items
    lacks_group: Names
    lacks_column: Names
    antecedent_has: Items
    antecedent_has_any: Items
    antecedent_has_group: Names
    antecedent_has_column: Names
    antecedent_lacks: Items
    consequent_has: Items
    consequent_has_any: Items
    consequent_has_group: Names
    consequent_has_column: Names
    consequent_lacks: Items
    across_groups: bool
    min_antecedent: int | None
    max_antecedent: int | None
    min_consequent: int | None
    max_consequent: int | None


class RuleFilters(ItemFilters, total=False):
    """Those, with the filters on figures and the choice of columns."""

    at_least: Mapping[str, float] | None
    at_most: Mapping[str, float] | None
    base_rates: bool | None
    alpha: float | None
    between_groups: bool
    measures: Names
    max_size: int | None


class Filters(RuleFilters, total=False):
    """All keywords of `Model.rules`."""

    min_lift: float | None
    top: int | None
    by: str | None


def item_list(items: Items | None) -> list[Label]:
    """One item or several."""
    cells = items if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]
    return [label for label in map(as_label, cells) if label is not None]


class Bound(NamedTuple):
    measure: str
    value: float
    holds: Callable[..., Any]


@dataclass(frozen=True)
class Query:
    basis: str = "compact"
    min_confidence: Share = 0.0
    has: Items = ()
    has_any: Items = ()
    has_group: Names = ()
    has_column: Names = ()
    lacks: Items = ()
    lacks_group: Names = ()
    lacks_column: Names = ()
    antecedent_has: Items = ()
    antecedent_has_any: Items = ()
    antecedent_has_group: Names = ()
    antecedent_has_column: Names = ()
    antecedent_lacks: Items = ()
    consequent_has: Items = ()
    consequent_has_any: Items = ()
    consequent_has_group: Names = ()
    consequent_has_column: Names = ()
    consequent_lacks: Items = ()
    across_groups: bool = False
    min_antecedent: int = 0
    max_antecedent: int = ANY_LENGTH
    min_consequent: int = 0
    max_consequent: int = ANY_LENGTH
    at_least: Mapping[str, float] | None = None
    at_most: Mapping[str, float] | None = None
    base_rates: bool = True
    alpha: float | None = None
    between_groups: bool = False
    measures: Names = ()
    max_size: int | None = None
    min_lift: float | None = None
    top: int | None = None
    by: str | None = None
    # For a reader that filters findings later, and so chooses their directions itself.
    every_direction: bool = False

    def __post_init__(self) -> None:
        # Options are read more than once, which would exhaust an iterator.
        for each in fields(self):
            if isinstance(value := getattr(self, each.name), Iterator):
                object.__setattr__(self, each.name, list(value))

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From keywords, of which None means not given."""
        names = ["basis", "min_confidence", *Filters.__annotations__]
        for name in options.keys() - names:
            raise unknown("option", name, names)
        return cls(**{name: value for name, value in options.items() if value is not None})

    @property
    def is_for_findings(self) -> bool:
        is_for_findings = checked_basis(self.basis) == FINDINGS
        if not is_for_findings and (self.alpha is not None or self.between_groups):
            option = spelt("between_groups", True) if self.between_groups else spelt("alpha", self.alpha)
            raise InputError(f"{option} is for findings. Ask for them with {spelt('basis', FINDINGS)}.")
        return is_for_findings

    def limit(self, settings: Settings) -> int:
        return settings.max_size if self.max_size is None else whole_number("max_size", self.max_size, 1)

    def conditions(self, vocabulary: Vocabulary, settings: Settings) -> Conditions:
        """Between groups the vocabulary is of groups, so naming a group is naming an item."""

        def items(option: str) -> tuple[int, ...]:
            if not (names := item_list(getattr(self, option, None))):
                return ()
            if option.endswith("group") and not self.between_groups:
                return groups_of(vocabulary, settings).items_of(names)
            if option.endswith("column"):
                return columns_of(vocabulary, settings).items_of(names)
            return tuple(vocabulary.codes(names))

        def side(prefix: str, *lengths: str) -> Side:
            barred = items(f"{prefix}lacks") + items(f"{prefix}lacks_group") + items(f"{prefix}lacks_column")
            choices = tuple(filter(None, (items(f"{prefix}has_{kind}") for kind in ("any", "group", "column"))))
            least, most = [whole_number(name, getattr(self, name), 0) for name in lengths] or (0, ANY_LENGTH)
            return Side(items(f"{prefix}has"), barred, least, most, choices)

        return Conditions(
            len(vocabulary.labels),
            self.limit(settings),
            exact_share("min_confidence", self.min_confidence),
            side("antecedent_", "min_antecedent", "max_antecedent"),
            side("consequent_", "min_consequent", "max_consequent"),
            side(""),
            groups_of(vocabulary, settings).number_of if self.across_groups and not self.between_groups else None,
        )

    def bounds(self) -> list[Bound]:
        bounds = [Bound(name, value, np.greater_equal) for name, value in (self.at_least or {}).items()]
        bounds += [Bound(name, value, np.less_equal) for name, value in (self.at_most or {}).items()]
        bounds += [] if self.min_lift is None else [Bound("lift", self.min_lift, np.greater_equal)]
        for name, value, _ in bounds:
            if not isinstance(value, numbers.Real) or value != value:
                raise InputError(f"The bound on {checked_name(name)} must be a number, not {value!r}.")
        return [Bound(checked_name(name), float(value), holds) for name, value, holds in bounds]

    def most(self) -> int | None:
        return None if self.top is None else whole_number("top", self.top, 1)

    def order(self) -> str | None:
        """The measure to sort by, if any."""
        if self.by:
            return checked_name(self.by)
        return "p_chance" if self.is_for_findings else None if self.top is None else "interest"

    def columns(self) -> tuple[str, ...]:
        """The usual measures, and those that the query names."""
        named = [self.measures] if isinstance(self.measures, str) else list(self.measures)
        named += [bound.measure for bound in self.bounds()] + ([order] if (order := self.order()) else [])
        usual = [*STANDARD, *FINDINGS_ONLY] if self.is_for_findings else STANDARD
        return tuple(dict.fromkeys([*usual, *map(checked_name, named)]))
