"""Items' groups and columns, and a model's transactions seen as sets of groups."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Floats, Ints, Ragged
from rulebase._core.itemsets import recode
from rulebase._core.messages import InputError, spelt, unknown
from rulebase._engine import Closures, Counter, Rows, united
from rulebase.data.items import Vocabulary
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.stats.circumstances import Circumstances
from rulebase.stats.null_model import NullModel

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class UnminedRows:
    """Transactions that have no lattice, such as a model's groups or a part of its rows, so they count everything."""

    counter: Counter
    vocabulary: Vocabulary
    settings: Settings
    circumstances: Circumstances = field(default_factory=Circumstances)
    item_values: Floats | None = None

    @property
    def n(self) -> int:
        return self.counter.total

    @property
    def n_items(self) -> int:
        return self.counter.n_items

    def count(self, sets: Ragged) -> Ints:
        return self.counter.count(sets)


# What rules are about.
Subject = Snapshot | UnminedRows


class Classification(NamedTuple):
    """Items sorted into groups, or into columns."""

    kind: str
    names: list[str]
    number_of: Codes  # -1 for an item that is in none

    def items_of(self, names: Iterable[object]) -> tuple[int, ...]:
        for name in (names := [str(name) for name in names]):
            if name not in self.names:
                raise unknown(self.kind, name, self.names)
        return tuple(np.flatnonzero(np.isin(self.number_of, [self.names.index(name) for name in names])).tolist())


def _classified(kind: str, name_of_each: list[str | None]) -> Classification:
    numbers = {name: number for number, name in enumerate(sorted({name for name in name_of_each if name is not None}))}
    return Classification(
        kind, list(numbers), np.array([-1 if name is None else numbers[name] for name in name_of_each], np.int32)
    )


def groups_of(vocabulary: Vocabulary) -> Classification:
    if not (groups := _classified("group", vocabulary.groups)).names:
        raise InputError(f"The model's items have no groups. Mine it with {spelt('group', 'COLUMN')}.")
    return groups


def columns_of(vocabulary: Vocabulary) -> Classification:
    return _classified("column", vocabulary.columns)


def variables_of(vocabulary: Vocabulary) -> Ints:
    """A number for each item, from 0 up. The values of one column of a table share theirs."""
    columns = columns_of(vocabulary).number_of
    return np.unique(np.where(columns < 0, ~np.arange(len(columns)), columns), return_inverse=True)[1]


def grouped(snapshot: Snapshot) -> Subject:
    """The transactions with each item replaced by its group."""
    groups = groups_of(snapshot.vocabulary)
    vocabulary = Vocabulary(pl.Series(groups.names, dtype=pl.String))
    counter, values = _GroupCounter(snapshot, groups), snapshot.item_values
    if values is not None:
        # A group's value in a transaction is the mean of what its items there usually cost together.
        sales = np.nan_to_num(values) * snapshot.counter.item_counts
        values = np.bincount(groups.number_of + 1, sales)[1:] / counter.item_counts.clip(1)
    return UnminedRows(counter, vocabulary, snapshot.settings, Circumstances.of(snapshot.history.entries()), values)


# One screen may search several times, and the items' terms need only be fitted once.
_null_models = WeakKeyDictionary[Subject, NullModel]()


def null_model_of(subject: Subject) -> NullModel:
    if subject not in _null_models:
        counter, vocabulary = subject.counter, subject.vocabulary
        rows = Circumstances.of(subject.history.entries()) if isinstance(subject, Snapshot) else subject.circumstances
        # With a scale, a row's size only says how high its numbers are.
        _null_models[subject] = (
            counter.null_model(rows)
            if isinstance(counter, _GroupCounter)
            else NullModel.of(counter, vocabulary.is_table, rows, by_size=not vocabulary.scaled)
        )
    return _null_models[subject]


def _in_groups(groups: Classification, work: Callable[[Rows], _Result], rows: Rows) -> _Result:
    return work(Rows(recode(rows.sets, groups.number_of), len(groups.names), rows.weights))


def _margins(rows: Rows) -> tuple[Ints, Ints]:
    return rows.item_counts, np.pad(rows.size_counts, (0, rows.n_items + 1 - len(rows.size_counts)))


class _GroupCounter:
    """A `Counter` of groups, which reads the model's parts."""

    def __init__(self, snapshot: Snapshot, groups: Classification) -> None:
        self._items, self._groups, self._is_table = snapshot.counter, groups, snapshot.vocabulary.is_table
        self.total, self.n_items = snapshot.n, len(groups.names)

    @cached_property
    def _margins(self) -> list[Ints]:
        return [np.sum(each, axis=0) for each in zip(*self.map(_margins), strict=True)]

    @property
    def item_counts(self) -> Ints:
        return self._margins[0]

    @property
    def size_counts(self) -> Ints:
        return self._margins[1]

    def null_model(self, circumstances: Circumstances) -> NullModel:
        """No count is expected to be below what the grouping alone would give."""
        of_items = NullModel.fitted(self._items.item_counts, self._items.size_counts)
        return NullModel.of(self, self._is_table, circumstances).as_groups_of(of_items, self._groups.number_of)

    def count(self, sets: Ragged) -> Ints:
        return sum(self.map(partial(Rows.count, sets=sets)), np.zeros(sets.n, np.int64))

    def close(self, sets: Ragged, bounds: Ragged) -> Closures:
        return reduce(united, self.map(partial(Rows.close, sets=sets, bounds=bounds)))

    def latest(self, n: int) -> Rows:
        return _in_groups(self._groups, lambda rows: rows, self._items.latest(n))

    def map(self, work: Callable[[Rows], _Result]) -> Iterable[_Result]:
        return self._items.map(partial(_in_groups, self._groups, work))
