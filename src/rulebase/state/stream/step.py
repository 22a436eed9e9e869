"""One update of a stream, kept so that its change can be read later."""

import numpy as np

from rulebase._engine import Moved
from rulebase.state.planning import Edit, Leap, Turnover
from rulebase.state.stream.stream import Mark, RowEdit


class Step:
    """One update of a stream. Its effect can be read from the live lattice until the next."""

    __slots__ = ("_edit", "_leap", "after", "before")

    def __init__(self, before: Mark, after: Mark, edit: Edit | RowEdit) -> None:
        self.before, self.after, self._edit = before, after, edit
        self._leap: Leap | None = None

    @property
    def turnover(self) -> Turnover:
        if isinstance(self._edit, Edit):
            return self._edit.turnover
        return Turnover(added=1, expired=self.before.n + 1 - self.after.n)

    @property
    def is_latest(self) -> bool:
        return self.after.history.update == self.after.update

    def as_leap(self) -> Leap:
        if self._leap is None:
            stream = self.after.history
            before = stream.rewound_snapshot(self.before) if self.is_latest else stream.earlier_snapshot(self.before)
            gone, come = map(stream.take, self.moved_rows())
            self._leap = Leap(before, stream.earlier_snapshot(self.after), gone, come, self.turnover)
        return self._leap

    def moved_rows(self) -> Moved:
        stream, n_before = self.after.history, self.before.n_stored
        if self.is_latest:
            return stream.live.moved_rows()
        gone = np.flatnonzero(stream.present_at(self.before) & ~stream.present_at(self.after)[:n_before])
        return Moved(gone, np.arange(n_before, self.after.n_stored))
