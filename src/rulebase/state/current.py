"""One interface for a model's current state, whether that is a snapshot at rest or a stream."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from rulebase.data.ids import Id
from rulebase.state.history import Cut
from rulebase.state.planning.edit import State
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import GrowingCodes, RowEdit, Stream, StreamState


class Current(State, Protocol):
    """Any thread may read the sizes, which leave out a bottom concept that no row holds. The rest needs the lock."""

    n: int
    min_count: int
    n_concepts: int
    n_generators: int

    @property
    def is_live(self) -> bool: ...

    @property
    def is_stale(self) -> bool:
        """Whether the model must go on from `snapshot()`: a stream was stopped in mid-update, or wastes memory."""

    @property
    def base(self) -> Snapshot:
        """The snapshot that this is, or that the stream began from."""

    @property
    def codes(self) -> GrowingCodes: ...

    def snapshot(self) -> Snapshot:
        """This is also the one rollback, for a stream that ran ahead."""

    def recent_snapshot(self) -> Snapshot:
        """A snapshot of about this size, to choose a route by. A stream seldom has to make one."""

    def in_snapshot(self, cut: Cut) -> Cut:
        """A cut of this state's rows, in the positions of its snapshot."""

    def live(self, lock: AbstractContextManager[object]) -> StreamState:
        """The same model on a live lattice."""

    def plan_row(self, data: Any, ids: list[Id] | None) -> RowEdit | None:
        """None unless the data is one row that a live lattice can take without any further plan."""


class AtRest:
    """A snapshot as the current state."""

    is_live = is_stale = False

    def __init__(self, snapshot: Snapshot) -> None:
        self.base = snapshot
        self.settings, self.history, self.next_id = snapshot.settings, snapshot.history, snapshot.next_id
        self.n, self.min_count = snapshot.n, snapshot.min_count
        self.n_concepts, self.n_generators = snapshot.n_concepts, snapshot.n_generators

    @property
    def codes(self) -> GrowingCodes:
        return GrowingCodes(self.history.labels)

    def snapshot(self) -> Snapshot:
        return self.base

    recent_snapshot = snapshot

    def in_snapshot(self, cut: Cut) -> Cut:
        return cut

    def live(self, lock: AbstractContextManager[object]) -> StreamState:
        return Stream(self.base, lock).first_state()

    def plan_row(self, data: Any, ids: list[Id] | None) -> None:
        return None
