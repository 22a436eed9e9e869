"""Which rules are wanted, as users say it."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rulebase._core.messages import InputError, unknown
from rulebase.data.items import Label, Vocabulary
from rulebase.data.thresholds import exact_share, whole_number
from rulebase.readers.iterables import as_label
from rulebase.rules.bases import BASES, Basis
from rulebase.rules.conditions import ANY_LENGTH, Conditions, SetConditions
from rulebase.rules.filters import Filters, ItemFilters, Items
from rulebase.rules.groups import columns_of, groups_of
from rulebase.state.snapshot import Settings
from rulebase.stats.measures import FINDINGS_ONLY, STANDARD, checked_name
from rulebase.stats.significance import DEFAULT_ALPHA, checked_alpha

# Users may name findings where they would name a basis.
FINDINGS = "findings"
_KEYWORDS = ["basis", "min_confidence", *Filters.__annotations__]


def basis_named(name: str) -> Basis | None:
    """None for findings, which come from a search of the rows and not from the lattice."""
    if name != FINDINGS and name not in BASES:
        raise unknown("basis", name, [FINDINGS, *BASES])
    return BASES.get(name)


def item_list(items: Items | None) -> list[Label]:
    """One item or several."""
    cells = items if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]
    return [label for label in map(as_label, cells) if label is not None]


class Bound(NamedTuple):
    measure: str
    value: float
    holds: Callable[..., Any]


class Query(NamedTuple):
    """The rules of a `basis`, or with None the findings. `options` are `min_confidence` and the `Filters` given."""

    basis: Basis | None
    options: Mapping[str, Any]

    @classmethod
    def of(cls, basis: str | None = None, **options: Any) -> "Query":
        """From keywords, of which None means not given."""
        return cls(basis_named("compact" if basis is None else basis), {}).but(**options)

    @classmethod
    def findings(cls, **options: Any) -> "Query":
        return cls(None, {}).but(**options)

    def but(self, **options: Any) -> "Query":
        """With these options in place of its own."""
        changed = dict(self.options)
        for name, value in options.items():
            if name not in _KEYWORDS:
                raise unknown("option", name, _KEYWORDS)
            if value is not None:
                # Options are read more than once, which would exhaust an iterator.
                changed[name] = list(value) if isinstance(value, Iterator) else value
        return Query(self.basis, changed)

    @property
    def between_groups(self) -> bool:
        return bool(self.options.get("between_groups"))

    @property
    def alpha(self) -> float:
        return checked_alpha(self.options.get("alpha", DEFAULT_ALPHA))

    @property
    def top(self) -> int | None:
        return whole_number("top", self.options["top"], 1) if "top" in self.options else None

    def limit(self, settings: Settings) -> int:
        return (
            whole_number("max_size", self.options["max_size"], 1) if "max_size" in self.options else settings.max_size
        )

    def conditions(self, vocabulary: Vocabulary, settings: Settings) -> Conditions:
        """Between groups the vocabulary is of groups, so naming a group is naming an item."""
        given, n_items, limit = self.options, len(vocabulary.labels), self.limit(settings)
        min_confidence = exact_share("min_confidence", given.get("min_confidence", 0))
        if given.keys().isdisjoint(ItemFilters.__annotations__):
            # A stream asks after every row, and the rest would take longer than its add.
            return Conditions(n_items, limit, min_confidence)

        def items(option: str) -> tuple[int, ...]:
            if not (names := item_list(given.get(option))):
                return ()
            if option.endswith("group") and not self.between_groups:
                return groups_of(vocabulary).items_of(names)
            if option.endswith("column"):
                return columns_of(vocabulary).items_of(names)
            return tuple(vocabulary.codes(names))

        def length(option: str, default: int) -> int:
            return whole_number(option, given.get(option, default), 0)

        def of_set(prefix: str, least: int = 0, most: int = ANY_LENGTH) -> SetConditions:
            barred = items(f"{prefix}lacks") + items(f"{prefix}lacks_group") + items(f"{prefix}lacks_column")
            choices = tuple(filter(None, (items(f"{prefix}has_{kind}") for kind in ("any", "group", "column"))))
            return SetConditions(items(f"{prefix}has"), barred, least, most, choices)

        antecedent, consequent = (
            of_set(f"{side}_", length(f"min_{side}", 0), length(f"max_{side}", ANY_LENGTH))
            for side in ("antecedent", "consequent")
        )
        group_of = groups_of(vocabulary).number_of if given.get("across_groups") and not self.between_groups else None
        return Conditions(n_items, limit, min_confidence, antecedent, consequent, of_set(""), group_of)

    def bounds(self) -> list[Bound]:
        given = self.options
        bounds = [Bound(name, value, np.greater_equal) for name, value in (given.get("at_least") or {}).items()]
        bounds += [Bound(name, value, np.less_equal) for name, value in (given.get("at_most") or {}).items()]
        bounds += [Bound("lift", given["min_lift"], np.greater_equal)] if "min_lift" in given else []
        for name, value, _ in bounds:
            if not isinstance(value, numbers.Real) or value != value:
                raise InputError(f"The bound on {checked_name(name)} must be a number, not {value!r}.")
        return [Bound(checked_name(name), float(value), holds) for name, value, holds in bounds]

    @property
    def must_occur(self) -> bool:
        """Whether it wants no rule of count 0, and so no bottom concept, whose generators can outnumber all else."""
        return any(name == "count" and not holds(0, value) for name, value, holds in self.bounds())

    def order(self) -> str | None:
        """The measure to sort by, if any."""
        if by := self.options.get("by"):
            return checked_name(by)
        return "p_chance" if self.basis is None else None if self.top is None else "interest"

    def columns(self) -> tuple[str, ...]:
        """The usual measures, and those that the query names."""
        measures = self.options.get("measures", ())
        named = [measures] if isinstance(measures, str) else list(measures)
        named += [bound.measure for bound in self.bounds()] + ([order] if (order := self.order()) else [])
        usual = STANDARD if self.basis else [*STANDARD, *FINDINGS_ONLY]
        return tuple(dict.fromkeys([*usual, *map(checked_name, named)]))
