"""One interface for a model's current state, whether that is a snapshot at rest or a stream."""

from contextlib import AbstractContextManager
from typing import Any

from rulebase.data.ids import Id
from rulebase.state.history import Cut
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import GrowingCodes, Stream, StreamState


class AtRest:
    """A snapshot as the current state. Any thread may read the sizes, and the rest needs the lock."""

    is_live = False
    # Whether the model must go on from `snapshot()`: a stream was stopped in mid-update, or wastes memory.
    is_stale = False

    def __init__(self, snapshot: Snapshot) -> None:
        self.base = snapshot  # For a stream, the snapshot that it began from.
        self.settings, self.history, self.next_id = snapshot.settings, snapshot.history, snapshot.next_id
        self.n, self.min_count = snapshot.n, snapshot.min_count
        self.n_concepts, self.n_generators = snapshot.n_concepts, snapshot.n_generators

    @property
    def codes(self) -> GrowingCodes:
        return GrowingCodes(self.history.labels)

    def snapshot(self) -> Snapshot:
        """This is also the one rollback, for a stream that ran ahead."""
        return self.base

    def recent_snapshot(self) -> Snapshot:
        """A snapshot of about this size, to choose a route by. A stream seldom has to make one."""
        return self.base

    def in_snapshot(self, cut: Cut) -> Cut:
        """A cut of this state's rows, in the positions of its snapshot."""
        return cut

    def live(self, lock: AbstractContextManager[object]) -> StreamState:
        """The same model on a live lattice."""
        return Stream(self.base, lock).first_state()

    def plan_row(self, data: Any, ids: list[Id] | None) -> None:
        """A stream gives an edit if the data is one row that it can take without any further plan."""


# The two have the same members, so nobody need ask which one it is.
Current = AtRest | StreamState
