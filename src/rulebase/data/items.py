"""Between the user's labels and the engine's codes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Protocol
from unicodedata import normalize

import nanoarrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.errors import unknown

Label = str | int
# How often each item came with each name, or with each group. Tallies add up with `+`.
Tally = Counter[tuple[Label, str]]
# Below so many, Python is done with them before Polars has planned a query.
_FEW_LABELS = 2000


def commonest(tally: Mapping[tuple[Label, str], int]) -> dict[Label, str]:
    """Each item's commonest text. A tie goes by the alphabet, so that the order of the data is of no account."""
    best: dict[Label, tuple[int, str]] = {}
    for (label, text), count in tally.items():
        if count > 0 and (label not in best or (-count, text) < best[label]):
            best[label] = -count, text
    return {label: text for label, (_, text) in best.items()}


def composed(text: str) -> str:
    """One spelling for text that looks the same: é as one character, and a plain space for a no-break one."""
    return normalize("NFC", text).replace("\xa0", " ")


def label_order(labels: pl.Series) -> Ints:
    """The positions that sort labels. Text of digits alone comes first, shortest first: 2, 10, a."""
    if labels.dtype != pl.String or not labels.str.contains("^[0-9]+$").any():
        return labels.arg_sort().to_numpy().astype(np.int64)
    label = pl.col("label")
    digits = pl.when(label.str.contains("^[0-9]+$")).then(label.str.len_bytes())
    order = labels.to_frame("label").select(pl.arg_sort_by(digits, label, nulls_last=True))
    return order.to_series().to_numpy().astype(np.int64)


def codes_in(known: pl.Series, labels: pl.Series) -> Codes:
    """The position of each label in `known`, whose values are distinct, or -1."""
    if known.is_empty() or labels.is_empty():
        return np.full(len(labels), -1, np.int32)
    if len(known) + len(labels) < _FEW_LABELS:
        position = {label: at for at, label in enumerate(known.to_list())}
        return np.array([position.get(label, -1) for label in labels.to_list()], np.int32)
    codes = labels.replace_strict(known, np.arange(len(known)), default=-1, return_dtype=pl.Int32)
    return codes.to_numpy(writable=True)


def list_column(offsets: Ints, values: pl.Series) -> pl.Series:
    """A list column over `values`, without a copy. Polars itself has no public way to give it offsets."""
    (child,) = nanoarrow.c_array_stream(values if values.n_chunks() == 1 else values.rechunk())
    kind = _list_of(values.dtype)
    return pl.Series(nanoarrow.c_array_from_buffers(kind, len(offsets) - 1, [None, offsets], 0, children=[child]))


def text_column(offsets: Ints, text: NDArray[Any]) -> pl.Series:
    """A column of strings from their bytes, end to end. The cast checks that they are UTF-8."""
    cells = nanoarrow.c_array_from_buffers(nanoarrow.large_binary(), len(offsets) - 1, [None, offsets, text])
    return pl.Series(cells).cast(pl.String)


@lru_cache(8)
def _list_of(kind: pl.DataType) -> object:
    return nanoarrow.c_schema(nanoarrow.large_list(nanoarrow.c_array_stream(pl.Series(dtype=kind)).get_schema()))


def itemset_column(sets: Ragged, labels: pl.Series) -> pl.Series:
    """Itemsets as a list column of labels."""
    return list_column(sets.offsets, labels[pl.Series(sets.values.view(np.uint32))])


def _as_typed(text: str) -> str:
    return text if text.isascii() and ">" not in text else composed(text).replace(" ≥ ", ">=").replace(" >= ", ">=")


class Origin(Protocol):
    """What the way in which data was read says about its items."""

    @property
    def scaled(self) -> frozenset[str]: ...

    def columns_of(self, labels: Iterable[object]) -> list[str | None]: ...


class Vocabulary:
    """All that is known of the items: their labels, the names shown in their place, their groups and their columns."""

    def __init__(
        self,
        labels: pl.Series,
        names: Mapping[Label, str] | None = None,
        group_of: Callable[[Label], str | None] | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.labels, self._names, self._group_of, self._origin = labels, names or {}, group_of, origin

    @cached_property
    def groups(self) -> list[str | None]:
        return [*map(self._group_of, self.labels.to_list())] if self._group_of else [None] * len(self.labels)

    @cached_property
    def columns(self) -> list[str | None]:
        """The column of a table that each item is a value of, or None for an item that stands for itself."""
        return self._origin.columns_of(self.labels.to_list()) if self._origin else [None] * len(self.labels)

    @property
    def scaled(self) -> frozenset[str]:
        """The columns whose items are nested, where those of any other column exclude each other."""
        return self._origin.scaled if self._origin else frozenset()

    @cached_property
    def is_table(self) -> bool:
        return any(self.columns)

    @cached_property
    def shown(self) -> pl.Series:
        """A name that is shared, or is another item's label, gets its label as well."""
        if not self._names:
            return self.labels.rechunk()  # Polars gathers from one chunk five times as fast as from two.
        uses = Counter(self._names.values())
        uses.update(str(label) for label, name in self._names.items() if name != str(label))
        labels = self.labels.to_list()
        uses.update(str(label) for label in labels if label not in self._names)
        names = [(self._names.get(label, str(label)), label) for label in labels]
        texts = [name if uses[name] == 1 or name == str(label) else f"{name} ({label})" for name, label in names]
        return pl.Series(texts, dtype=pl.String)

    @cached_property
    def _codes(self) -> dict[str, int]:
        columns = (self.labels, self.shown)
        return {text: code for column in columns for code, text in enumerate(column.cast(pl.String).to_list())}

    def find(self, item: Label) -> int:
        """The item's code, or -1. On a command line, the item 7 and the item "7" look alike, so either finds it."""
        code = self._codes.get(text := str(item), -1)
        return code if code >= 0 else self._codes_as_typed.get(_as_typed(text), -1)

    @cached_property
    def _codes_as_typed(self) -> dict[str, int]:
        return {_as_typed(text): code for text, code in self._codes.items()}

    def find_all(self, items: pl.Series) -> Codes:
        return np.array([self.find(item) for item in items.to_list()], np.int32)

    def codes(self, items: Iterable[Label]) -> list[int]:
        """The itemset of known items."""
        for item in (items := list(items)):
            if self.find(item) < 0:
                raise unknown("item", item, self._codes)
        return sorted({self.find(item) for item in items})

    def column(self, sets: Ragged) -> pl.Series:
        return itemset_column(sets, self.shown)
