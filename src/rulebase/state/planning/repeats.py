"""Finding the held transactions that new ones may repeat. `data/identity.py` and `data/sources.py` then decide."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, offsets_of
from rulebase._core.errors import notices
from rulebase._core.spelling import spelt
from rulebase._core.threads import in_pieces
from rulebase.data.identity import SAME, SAME_VISIT, Distinct, distinct
from rulebase.data.ids import undated
from rulebase.data.sources import Register, Shared, Source
from rulebase.data.transactions import Transactions, join
from rulebase.readers import Reading
from rulebase.readers.file import name_of
from rulebase.state.history import Cut, HeldRows
from rulebase.state.planning.edit import State
from rulebase.state.planning.windows import NEW_ROWS


def by_ids(model: State, batch: Transactions, answer: str | None) -> tuple[Ints, Transactions, Distinct]:
    """The positions of the held rows with the batch's keys, those rows, and the distinct transactions of both."""
    held, times = model.history, batch["time"]
    rows = held.locate(undated(batch["id"], times))
    if held.text_ids and times.count() and answer != SAME:
        # A later visit has its time in its id, so it is found by time.
        near = times.min() - SAME_VISIT, times.max() + SAME_VISIT  # type: ignore[operator]
        start, end = pl.Series(near).to_physical()
        for part in held.entries(
            p.n_untimed < p.n_rows and p.earliest <= end and p.latest >= start for p in held.summaries
        ):
            later_visits = part.filter(pl.col("time").is_between(*near), pl.col("id").cast(pl.String).str.contains("@"))
            rows = np.append(rows, later_visits["row"])
    rows = np.unique(rows[rows >= 0])
    known = held.take(rows)
    table = join([known, batch]) if known.n else batch
    return rows, known, distinct(table, answer, n_held=known.n, may_be_cut=isinstance(model.settings.window, int))


class NewFiles:
    """The files of a reading, numbered on from those that a model has seen."""

    def __init__(self, seen: tuple[Source, ...], reading: Reading) -> None:
        self._files, self._rows, batch = reading.files, reading.by_file(), reading.transactions
        self.sources = (*seen, *sources_of(self._files, self._rows))
        self.numbers = range(len(seen), len(self.sources))
        self.numbered = batch.with_columns(source=batch["source"] + len(seen)) if self._files else batch

    def name_of(self, number: int) -> str:
        return name_of(self._files[number - self.numbers.start])

    def rows_with(self, held: HeldRows) -> Callable[[int], Transactions]:
        """What gives the rows of any file, old or new, with their positions as `row`."""
        starts = NEW_ROWS + offsets_of(np.array([rows.n for rows in self._rows], np.int64))

        def rows_of(number: int) -> Transactions:
            if (at := number - self.numbers.start) < 0:
                return held.rows_from(number)
            return self._rows[at].with_columns(row=np.arange(*starts[at : at + 2]))

        return rows_of

    def entered(self, come: Transactions) -> tuple[tuple[Source, ...], Transactions]:
        """The model's files once these rows are in, and the rows with their numbers. A mere re-run leaves no trace."""
        if not self._files:
            return self.sources, come
        seen, with_rows = {each.digest for each in self.sources[: self.numbers.start]}, set(come["source"].unique())
        kept = [
            n
            for n, each in enumerate(self.sources)
            if n not in self.numbers or n in with_rows or each.digest not in seen
        ]
        numbers = pl.Series(np.searchsorted(kept, np.arange(len(self.sources))))
        return tuple(self.sources[n] for n in kept), come.with_columns(source=numbers.gather(come["source"]))


class Versions:
    """Takes files in turn, and keeps account of the rows that count no more, since another version has them too.

    `rows_of` gives a file's transactions, with their positions as `row`. Those that have an id are not looked at.
    """

    def __init__(self, sources: Sequence[Source], rows_of: Callable[[int], Transactions], answer: str | None) -> None:
        self.register = Register(sources, answer)
        self._sources, self._rows_of = sources, rows_of
        self._dropped: dict[int, Cut] = {}
        self._matched: dict[int, Cut] = {}

    @property
    def dropped(self) -> Cut:
        return Cut.joined(list(self._dropped.values()))

    @property
    def matched(self) -> Cut:
        """The earlier rows that the files since the last `enter` have too."""
        return Cut.joined(list(self._matched.values()))

    def enter(self, numbers: Iterable[int]) -> None:
        """From now on these are earlier files. Until the next call, each earlier row is matched only once."""
        self.register.enter(numbers)
        self._matched = {}

    def _rest_of(self, number: int) -> Transactions:
        rows = self._rows_of(number)
        weights = rows.weights * ~rows["given"].to_numpy()
        for cut in (self._dropped.get(number, Cut()), self._matched.get(number, Cut())):
            weights[np.searchsorted(rows["row"].to_numpy(), cut.rows)] -= cut.weights
        return rows.weighing(weights)

    def drop(self, number: int, cut: Cut) -> None:
        self._dropped[number] = Cut.joined([self._dropped.get(number, Cut()), cut])

    def take(self, number: int, name: str) -> Shared | None:
        """Drop what a file shares with earlier ones. Its rows are read only if it has their clues."""
        if not self.register.latest_like(source := self._sources[number]) or not (rows := self._rest_of(number)).n:
            return None
        shared = self.register.shared(source, rows, name, self._rest_of)
        self.drop(number, Cut.of(rows["row"], shared.known))
        for earlier, (own, overlap) in shared.overlaps.items():
            self._matched[earlier] = _added_up(self._matched.get(earlier, Cut()), Cut.of(own["row"], overlap.earlier))
            if overlap.torn is not None:
                self.drop(earlier, Cut.of(own["row"][-1:], own.weights[-1:]))
        return shared


def repeated_rows(
    sources: Sequence[Source],
    groups: Iterable[Sequence[int]],
    rows_of: Callable[[int], Transactions],
    answer: str | None,
    name_of: Callable[[int], str],
) -> tuple[Cut, list[str]]:
    """The rows of files that an earlier group of files has too, and the names of the files that have such rows."""
    versions, skipped = Versions(sources, rows_of, answer), []
    for group in groups:
        for number in group:
            if (shared := versions.take(number, name_of(number))) and shared.known.any():
                skipped.append(name_of(number))
        versions.enter(group)
    return versions.dropped, skipped


def _added_up(one: Cut, other: Cut) -> Cut:
    if not len(one.rows):
        return other
    rows, at = np.unique(np.append(one.rows, other.rows), return_inverse=True)
    return Cut(rows, np.bincount(at, np.append(one.weights, other.weights)).astype(np.int64))


def sources_of(files: Sequence[Path], rows: Sequence[Transactions]) -> list[Source]:
    return in_pieces(lambda number, _: Source.of(files[number], rows[number]), len(files), 1) if files else []


def say_skipped(names: Sequence[str]) -> None:
    if names:
        files = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
        notices.warning("Skipped what was already added of %s. %s adds it anyway.", files, spelt("again", True))
