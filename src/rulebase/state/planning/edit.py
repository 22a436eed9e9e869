"""An edit, which is what a plan gives, and what a plan may ask of a model."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import polars as pl

from rulebase._core.arrays import Codes, Ints
from rulebase.state.history import Block, Cut, Id, Summary
from rulebase.state.snapshot import Settings, Snapshot


class Held(Protocol):
    """What a plan may ask about a model's transactions. `History` describes these questions."""

    @property
    def labels(self) -> pl.Series: ...

    @property
    def total(self) -> int: ...

    @property
    def weighted(self) -> bool: ...

    @property
    def text_ids(self) -> bool: ...

    @property
    def latest(self) -> int | None: ...

    @property
    def sources(self) -> set[int]: ...

    def entries(self, may_matter: Callable[[Summary], bool]) -> Iterator[pl.DataFrame]: ...

    def locate(self, ids: pl.Series | list[Id]) -> Ints: ...

    def take(self, rows: Ints) -> Block: ...


class Standing(Protocol):
    """A model as a plan finds it."""

    @property
    def settings(self) -> Settings: ...

    @property
    def history(self) -> Held: ...

    @property
    def next_id(self) -> int: ...


class Turnover(NamedTuple):
    """What became of the transactions that an update concerned."""

    added: int = 0
    removed: int = 0  # on request
    expired: int = 0  # pushed out of the window
    too_old: int = 0  # outside the window when they came
    skipped: int = 0  # added already, or removed already


class Applied(NamedTuple):
    """The model after an edit, still without a lattice, and the rows that went. `Edited` explains `new_code`."""

    data: Snapshot
    gone: Block
    new_code: Codes


class Leap(NamedTuple):
    """An update from one snapshot to the next."""

    before: Snapshot
    after: Snapshot
    gone: Block
    come: Block
    turnover: Turnover


class Edit(NamedTuple):
    """The net effect of an update: the settings afterwards, the rows that go, and those that come."""

    settings: Settings
    next_id: int
    cut: Cut = Cut()
    come: Block = Block()
    turnover: Turnover = Turnover()

    def total_after(self, total: int) -> int:
        return total + self.turnover.added - self.turnover.removed - self.turnover.expired

    def chooses_afresh(self, before: Settings) -> bool:
        """Whether rulebase is asked to choose a threshold, whatever it chose before."""
        return self.settings.threshold.kind == "auto" and self.settings.threshold != before.threshold

    def applied_to(self, snapshot: Snapshot) -> Applied:
        gone = snapshot.history.cut_out(self.cut)
        history, new_code = snapshot.history.edited(self.cut, gone, self.come, self.settings.declared)
        return Applied(Snapshot(self.settings, history, self.next_id), gone, new_code)
