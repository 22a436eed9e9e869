"""What is known about each stored transaction besides its items: its id, its file and its time."""

import numbers
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Ints
from rulebase._core.errors import InputError
from rulebase.data.transactions import same_kind_of_id

Id = int | str
# `given` is false for a default id, and `source` is a position among the model's file digests.
SCHEMA = pl.Schema({"id": pl.Int64(), "given": pl.Boolean(), "source": pl.Int32(), "time": pl.Datetime("us")})


def entries(
    ids: pl.Series, given: bool, sources: pl.Series | None = None, times: pl.Series | None = None
) -> pl.DataFrame:
    values = {"given": given, "source": sources, "time": times}
    return ids.to_frame("id").with_columns(
        pl.lit(value).cast(SCHEMA[name]).alias(name) for name, value in values.items()
    )


def stacked(parts: list[pl.DataFrame]) -> pl.DataFrame:
    ids = same_kind_of_id([part["id"] for part in parts])
    return pl.concat([part.with_columns(column) for part, column in zip(parts, ids, strict=True)])


def id_list(ids: Any) -> list[Id]:
    """Ids as users give them, as all integers or all text."""
    if isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable):
        raise InputError(f"ids must be a collection, such as [{ids!r:.40}].")
    values = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
    kinds = set(map(type, values))
    if kinds == {str} or (kinds == {int} and -(2**62) < min(values) <= max(values) < 2**62):
        return values
    for value in values:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
            raise InputError(f"An id must be text or a whole number, not {value!r:.60}.")
    as_text = any(isinstance(value, str) or abs(int(value)) >= 2**62 for value in values)
    return [str(value) if as_text else int(value) for value in values]


def _spelt_as_number(text: Id) -> Id:
    """The integer that text such as `17` stands for among integer ids, or the text itself."""
    if isinstance(text, str) and len(text) < 20 and text.removeprefix("-").isdecimal() and str(int(text)) == text:
        return int(text)
    return text


def next_id_after(next_id: int, ids: pl.Series) -> int:
    """Default ids go on above every id that is or spells a number, so they never meet one in use."""
    spelt = ids.cast(pl.Int64, strict=False)
    highest = spelt.filter((spelt < 2**62) & (spelt.cast(ids.dtype) == ids)).max()
    return max(next_id, highest + 1) if isinstance(highest, int) else next_id


def next_id_past(next_id: int, id_: Id) -> int:
    """`next_id_after` for one id, without the cost of a column."""
    number = _spelt_as_number(id_)
    return max(next_id, number + 1) if isinstance(number, int) and number < 2**62 else next_id


class Ledger:
    """Entries for a base of rows and for those stored since, whether they are still present or not."""

    def __init__(self, base: pl.DataFrame) -> None:
        self._base, self._later, self.n = base, [base], base.height
        self._pushed: list[tuple[Id, bool]] = []
        self._recent: dict[Id, int] = {}
        self.as_text = base["id"].dtype == pl.String

    def push(self, id_: Id, given: bool) -> None:
        """One entry, quickly. Its id is of the ledger's kind."""
        self._pushed.append((id_, given))
        self._recent[id_] = self.n
        self.n += 1

    def extend(self, more: pl.DataFrame) -> None:
        """Entries whose ids are of the ledger's kind."""
        self._flush()
        self._later.append(more)
        self._recent.update(zip(more["id"].to_list(), range(self.n, self.n + more.height), strict=True))
        self.n += more.height

    def _flush(self) -> None:
        if self._pushed:
            ids, given = zip(*self._pushed, strict=True)
            pushed = entries(pl.Series(ids), False).with_columns(given=pl.Series(given))
            self._later, self._pushed = [*self._later, pushed], []

    @property
    def frame(self) -> pl.DataFrame:
        self._flush()
        if len(self._later) > 1:
            whole = stacked(self._later)
            self._later = [whole.rechunk() if whole.n_chunks() > 256 else whole]
        return self._later[0]

    @cached_property
    def _index(self) -> tuple[NDArray[Any], Ints]:
        order = self._base["id"].arg_sort()
        return self._base["id"].gather(order).to_numpy(), order.to_numpy().astype(np.int64)

    def locate(self, ids: list[Id]) -> list[int]:
        """The latest row stored under each id, or -1."""
        keys = [str(each) for each in ids] if self.as_text else [_spelt_as_number(each) for each in ids]
        rows = [self._recent.get(key, -1) for key in keys]
        older = [i for i, key in enumerate(keys) if rows[i] < 0 and (self.as_text or isinstance(key, int))]
        if older and self._base.height:
            known, order = self._index
            wanted = np.array([keys[i] for i in older], object if self.as_text else None)
            at = np.minimum(known.searchsorted(wanted), len(known) - 1)
            for i, row in zip(older, np.where(known[at] == wanted, order[at], -1).tolist(), strict=True):
                rows[i] = row
        return rows
