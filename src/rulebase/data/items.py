"""Between the user's labels and the engine's codes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Protocol
from unicodedata import normalize

import nanoarrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.itemsets import count_codes
from rulebase._core.messages import InputError, unknown

Label = str | int
# Below so many, Python is done with them before Polars has planned a query.
_FEW_LABELS = 2000


def composed(text: str) -> str:
    """One spelling for text that looks the same: é as one character, and a plain space for a no-break one."""
    return text if text.isascii() else normalize("NFC", text).replace("\xa0", " ")


def text_for(label: Label, texts: Mapping[Label, str]) -> str | None:
    """An item's name or group. A catalogue has its labels as text."""
    return texts.get(label) or texts.get(composed(str(label)))


def label_order(labels: pl.Series) -> Ints:
    """The positions that sort labels. Text of digits alone comes first, shortest first: 2, 10, a."""
    if labels.dtype != pl.String or not labels.str.contains("^[0-9]+$").any():
        return labels.arg_sort().to_numpy().astype(np.int64)
    label = pl.col("label")
    digits = pl.when(label.str.contains("^[0-9]+$")).then(label.str.len_bytes())
    order = labels.to_frame("label").select(pl.arg_sort_by(digits, label, nulls_last=True))
    return order.to_series().to_numpy().astype(np.int64)


def in_label_order(labels: pl.Series) -> tuple[pl.Series, Codes]:
    """The distinct labels in their order, and the position there of each given one. A null or empty one has -1."""
    labels = as_labels(labels)
    order = label_order(labels)
    ordered = labels.gather(order)
    is_item = (ordered != "").fill_null(False) if labels.dtype == pl.String else ordered.is_not_null()
    is_first = is_item & ordered.ne_missing(ordered.shift())
    new_code = np.empty(len(labels), np.int32)
    new_code[order] = np.where(is_item.to_numpy(), np.cumsum(is_first.to_numpy()) - 1, -1)
    return ordered.filter(is_first).rechunk(), new_code


def codes_in(known: pl.Series, labels: pl.Series) -> Codes:
    """The position of each label in `known`, whose values are distinct, or -1."""
    if known.is_empty() or labels.is_empty():
        return np.full(len(labels), -1, np.int32)
    if len(known) + len(labels) < _FEW_LABELS:
        position = {label: at for at, label in enumerate(known.to_list())}
        return np.array([position.get(label, -1) for label in labels.to_list()], np.int32)
    codes = labels.replace_strict(known, np.arange(len(known)), default=-1, return_dtype=pl.Int32)
    return codes.to_numpy(writable=True)


def _begins_with(labels: pl.Series, first: pl.Series) -> bool:
    return labels is first or first.equals(labels.head(len(first)), check_dtypes=True)


def codes_among(known: pl.Series, labels: pl.Series) -> Codes:
    """Like `codes_in`, but labels of another kind are simply unknown: a table may keep some that no row holds."""
    if _begins_with(known, labels):
        return np.arange(len(labels), dtype=np.int32)
    return codes_in(known if known.dtype == labels.dtype else labels.clear(), labels)


def continued(known: pl.Series, labels: pl.Series) -> tuple[pl.Series, Codes]:
    """The known labels followed by the new ones, and the code of each of `labels` there."""
    if _begins_with(labels, known):
        return labels, np.arange(len(labels), dtype=np.int32)
    codes = codes_among(known, labels)
    if not len(new := np.flatnonzero(codes < 0)):
        return known, codes
    check_same_kind(known, labels)
    codes[new] = len(known) + np.arange(len(new))
    return (pl.concat([known, labels[new]], rechunk=True) if len(known) else labels), codes


def check_same_kind(known: pl.Series, other: pl.Series) -> None:
    if known.len() and other.len() and known.dtype != other.dtype:
        raise InputError(
            f"Items must be all text or all integers, but here are both {known[0]!r} and {other[0]!r}. "
            "Convert one side; items read from a text file are text."
        )


def all_labels(parts: Sequence[pl.Series]) -> pl.Series:
    """The labels of all parts, once each and in label order."""
    filled = [part for part in parts if part.len()] or [parts[0]]
    for part in filled:
        check_same_kind(filled[0], part)
    labels = pl.concat(filled).unique()
    return labels.gather(label_order(labels))


def as_labels(values: pl.Series) -> pl.Series:
    """`values` as String or Int64. Whole floats are integers that padding with NaN has turned into floats."""
    values = values.alias("")
    if values.dtype.is_float():
        values = values.fill_nan(None)
        if (odd := values.filter((values != values.round()) | values.is_infinite())).len():
            raise InputError(f"An item must be text or a whole number, not {odd[0]}. Bin such numbers first.")
    if values.dtype.is_float() or values.dtype.is_integer():
        whole = values.cast(pl.Int64, strict=False)
        if whole.null_count() > values.null_count():
            raise InputError("A number is too large for an item, which has 64 bits. Give such items as text.")
        return whole
    if values.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return values.cast(pl.String)
    raise InputError(f"An item must be text or a whole number, not {values.dtype}.")


def factorize(cells: pl.Series) -> tuple[Codes, pl.Series]:
    """A code for each cell, and the value of each code, which is null if no cell has it."""
    if isinstance(cells.dtype, pl.Enum) and not cells.has_nulls():
        codes, values = cells.to_physical().to_numpy().astype(np.int32), cells.dtype.categories
        return codes, values.clone().scatter(np.flatnonzero(count_codes(codes, len(values)) == 0), None)
    cells = as_labels(cells)
    if cells.dtype == pl.Int64 and cells.len() and not cells.has_nulls():
        numbers = cells.to_numpy()
        if numbers.min() >= 0 and numbers.max() < min(len(numbers), 2**31):
            # Small numbers are their own codes.
            codes = numbers.astype(np.int32)
            counts = count_codes(codes, int(numbers.max()) + 1)
            return codes, pl.Series(np.arange(len(counts))).scatter(np.flatnonzero(counts == 0), None)
    values = cells.unique()
    if values.has_nulls():
        values = values.drop_nulls()
        codes = codes_in(values, cells)
        return np.where(codes < 0, np.int32(len(values)), codes), values.extend_constant(None, 1)
    return codes_in(values, cells), values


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
    return composed(text).replace(" ≥ ", ">=").replace(" >= ", ">=")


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
    def names(self) -> list[str | None]:
        return [text_for(label, self._names) for label in self.labels.to_list()]

    @cached_property
    def groups(self) -> list[str | None]:
        return [*map(self._group_of, self.labels.to_list())] if self._group_of else [None] * len(self.labels)

    def texts(self, kind: str) -> list[str | None]:
        return self.names if kind == "names" else self.groups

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
        labels = self.labels.cast(pl.String).to_list()
        names = [(name or label, label) for name, label in zip(self.names, labels, strict=True)]
        uses = Counter([*labels, *(name for name, label in names if name != label)])
        texts = [name if uses[name] == 1 or name == label else f"{name} ({label})" for name, label in names]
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
