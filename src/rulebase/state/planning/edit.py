"""An edit, which is what a plan gives, and the state of a model that it is planned on."""

from typing import NamedTuple, Protocol

from rulebase.data.transactions import NO_ROWS, Transactions
from rulebase.state.history import Cut, HeldRows
from rulebase.state.snapshot import Settings, Snapshot


class State(Protocol):
    """What the plan of an update reads of a model."""

    @property
    def settings(self) -> Settings: ...

    @property
    def history(self) -> HeldRows: ...

    @property
    def next_id(self) -> int: ...


class Turnover(NamedTuple):
    """What became of the transactions that an update concerned."""

    added: int = 0
    removed: int = 0  # on request
    expired: int = 0  # pushed out of the window
    too_old: int = 0  # outside the window when they came
    skipped: int = 0  # added already
    absent: int = 0  # removed already
    completed: int = 0  # held in part, and now whole


class Transition(NamedTuple):
    """An update from one snapshot to the next."""

    before: Snapshot
    after: Snapshot
    gone: Transactions
    come: Transactions
    turnover: Turnover


class Edit(NamedTuple):
    """The net effect of an update: the settings afterwards, the rows that go, and those that come."""

    settings: Settings
    next_id: int
    cut: Cut = Cut()
    come: Transactions = NO_ROWS
    turnover: Turnover = Turnover()

    def with_votes(self, held: HeldRows) -> "Edit":
        """With the names and groups of the rows that come, and without those of the rows that go."""
        gone = held.cut_out(self.cut) if self.settings.votes else NO_ROWS
        return self._replace(settings=self.settings.recounted(self.come, gone))

    def total_after(self, total: int) -> int:
        return total + self.turnover.added - self.turnover.removed - self.turnover.expired

    def chooses_afresh(self, before: Settings) -> bool:
        """Whether rulebase is asked to choose a threshold, whatever it chose before."""
        return self.settings.threshold.kind == "auto" and self.settings.threshold != before.threshold
