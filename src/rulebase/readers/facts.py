"""What the first data settles about reading, the edges of bins among it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any, NamedTuple, Self

from rulebase._core.messages import InputError, spelt
from rulebase.readers.options import Check, Options, checked, layout_name, one_mark, switch, text, texts

# In `Facts.packing`: a cell holds its basket as a list or a set is written in Python or JSON.
LITERAL = "literal"
AT_LEAST = " ≥ "
_MOST_BINS = 1000


class Binning(NamedTuple):
    """How the numbers of a column become items.

    `bins` are the ranges between the edges, and a `scale` has an item for each edge that a number reaches. A column
    with too few values for bins keeps them as `levels`, and later numbers fall into the ranges between those.
    An option may ask for `n_ranges` in place of edges, and for the column "", which stands for all with numbers.
    """

    column: str
    kind: str
    edges: tuple[float, ...] = ()
    n_ranges: int = 0


def requested_cuts(options: Options) -> list[Binning]:
    return [_requested(kind, each) for kind in ("bins", "scale") for each in getattr(options, kind)]


def _requested(kind: str, wanted: str) -> Binning:
    column, _, cut = (part.strip() for part in wanted.rpartition("="))
    try:
        if cut.isdecimal():
            if 2 <= int(cut) <= _MOST_BINS:
                return Binning(column, kind, n_ranges=int(cut))
        elif column:
            return Binning(column, kind, _rising(cut.removesuffix(",").split(",")))
    except ValueError:
        pass
    raise InputError(
        f"{spelt(kind, wanted)} is not usable. Give 2 to {_MOST_BINS} ranges, as in age=4, or rising edges, "
        "as in age=18,40.5,65 or age=18.0."
    )


def _rising(numbers: Iterable[Any]) -> tuple[float, ...]:
    edges = tuple(map(float, numbers))
    if not all(low < high for low, high in pairwise([-math.inf, *edges, math.inf])):
        raise ValueError("the edges of its bins do not rise")
    return edges


def _stored_cuts(name: str, cuts: Any) -> tuple[Binning, ...]:
    return tuple(Binning(text(name, column), text(name, kind), _rising(edges)) for column, kind, edges in cuts)


def _stored_guesses(name: str, guesses: Any) -> tuple[tuple[str, str], ...]:
    return tuple((text(name, role), text(name, column)) for role, column in guesses)


def _stored(check: Check, default: object = None) -> Any:
    return field(default=default, metadata={"check": check})


@dataclass(frozen=True)
class Facts:
    """What the first file or table settled, so that a later one is not guessed afresh."""

    layout: str = _stored(layout_name, "baskets")
    kind: str = _stored(text, "data")  # The format, in words.
    separator: str | None = _stored(one_mark)
    header: bool = _stored(switch, True)
    key: tuple[str, ...] = _stored(texts, ())  # The columns that identify a transaction.
    columns: tuple[str, ...] = _stored(texts, ())  # Those that hold items; none for bare baskets.
    ignored: tuple[str, ...] = _stored(texts, ())
    label_forms: tuple[str, ...] = _stored(texts, ())  # What the cells before a basket look like, such as `T#`.
    whole_keys: tuple[str, ...] = _stored(texts, ())  # Key columns that write 7, by their folded names.
    float_keys: tuple[str, ...] = _stored(texts, ())  # Those that write 7.0.
    hashed_keys: tuple[str, ...] = _stored(texts, ())  # Those that name the customer.
    packing: str | None = _stored(text)  # What separates items within a cell, or LITERAL.
    padded: bool = _stored(switch, False)  # Baskets are filled up with a bare NA.
    echoes: bool = _stored(switch, False)  # A one-hot cell says yes by repeating its heading.
    integers: bool = _stored(switch, False)
    cuts: tuple[Binning, ...] = _stored(_stored_cuts, ())
    time_format: str | None = _stored(text)
    walk_in: str | None = _stored(text)  # What stands for no customer in a column that was guessed.
    guessed: tuple[tuple[str, str], ...] = _stored(_stored_guesses, ())  # A role, and a column that was taken for it.

    @classmethod
    def from_json(cls, stored: object) -> Self:
        return cls(**checked(stored, {each.name: each.metadata["check"] for each in fields(cls)}))


@dataclass(frozen=True)
class Instructions:
    """The user's options, and the facts once a file or a table has been sniffed."""

    options: Options = field(default_factory=Options)
    facts: Facts | None = None

    @property
    def layout(self) -> str | None:
        return self.facts.layout if self.facts else self.options.layout

    @property
    def key(self) -> tuple[str, ...]:
        """The columns that give the ids."""
        return self.options.transaction or (self.facts.key if self.facts else ())

    def guessed_for(self, role: str) -> tuple[str, ...]:
        """The columns that the first data showed for a role, if the options leave it open."""
        if self.facts is None or self.options.columns_for(role) is not None:
            return ()
        return tuple(column for own, column in self.facts.guessed if own == role)

    @property
    def earlier_columns(self) -> tuple[str, ...]:
        """The columns that held the items of the first data."""
        return self.facts.columns if self.facts else ()

    @property
    def cuts(self) -> tuple[Binning, ...]:
        return self.facts.cuts if self.facts else ()
