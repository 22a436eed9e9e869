"""What a history asks of its parts and of the folder that they live in, and what an update cuts out of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase.state.history.block import Block
from rulebase.state.history.summary import Summary

_Result = TypeVar("_Result")


class Part(Protocol):
    """Transactions that never change. Parts that compare equal hold the same ones."""

    @property
    def summary(self) -> Summary: ...

    def read(self) -> Block: ...

    def entries(self) -> pl.DataFrame:
        """The ledger alone."""


class Folder(Protocol):
    """Where parts live outside the model's file."""

    @property
    def n_workers(self) -> int: ...

    def write(self, block: Block) -> Sequence[Part]: ...

    def map(self, work: Callable[[Part], _Result], parts: Sequence[Part]) -> Iterable[_Result]:
        """`work` on each part in order, here or on workers."""


class Cut(NamedTuple):
    """What is taken out of a history: rows by rising position, and how much of the weight of each."""

    rows: Ints = np.zeros(0, np.int64)
    weights: Ints = np.zeros(0, np.int64)

    @property
    def total(self) -> int:
        return int(self.weights.sum())

    @classmethod
    def of(cls, entries: pl.DataFrame, weights: Ints) -> Self:
        """So much of each row of a ledger that `History.entries` gave."""
        chosen = np.flatnonzero(weights)
        return cls(entries["row"].to_numpy()[chosen].astype(np.int64), weights[chosen])

    @classmethod
    def joined(cls, cuts: Sequence[Self]) -> Self:
        """Cuts of different rows, as one."""
        rows, weights = map(np.concatenate, zip(cls(), *cuts, strict=True))
        order = np.argsort(rows, kind="stable")
        return cls(rows[order], weights[order])
