"""One update of a stream, kept so that its change can be read later."""

import numpy as np

from rulebase._engine import Moved
from rulebase.state.planning.edit import Edit, Transition, Turnover
from rulebase.state.stream.stream import RowEdit, StreamState


class Step:
    """One update of a stream. Its effect can be read from the live lattice until the next."""

    __slots__ = ("_edit", "_transition", "after", "before")

    def __init__(self, before: StreamState, after: StreamState, edit: Edit | RowEdit) -> None:
        self.before, self.after, self._edit = before, after, edit
        self._transition: Transition | None = None

    @property
    def turnover(self) -> Turnover:
        if isinstance(self._edit, Edit):
            return self._edit.turnover
        return Turnover(added=1, expired=self.before.n + 1 - self.after.n)

    @property
    def is_latest(self) -> bool:
        return self.after.history.update == self.after.update

    def transition(self) -> Transition:
        if self._transition is None:
            stream = self.after.history
            before = stream.rewound_snapshot(self.before) if self.is_latest else stream.earlier_snapshot(self.before)
            gone, come = map(stream.take, self.moved_rows())
            self._transition = Transition(before, stream.earlier_snapshot(self.after), gone, come, self.turnover)
        return self._transition

    def moved_rows(self) -> Moved:
        stream, n_before = self.after.history, self.before.n_stored
        if self.is_latest:
            return stream.live.moved_rows()
        gone = np.flatnonzero(stream.present_at(self.before) & ~stream.present_at(self.after)[:n_before])
        return Moved(gone, np.arange(n_before, self.after.n_stored))
