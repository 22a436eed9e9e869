"""Finding the earlier files that a file may repeat. `data/sources.py` then says which rows are the same."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from rulebase._core.arrays import offsets_of
from rulebase._core.errors import notices
from rulebase._core.spelling import spelt
from rulebase._core.threads import in_pieces
from rulebase.data.sources import Register, Shared, Source
from rulebase.data.transactions import Transactions
from rulebase.readers import Reading
from rulebase.readers.file import name_of
from rulebase.state.history import Cut, HeldRows
from rulebase.state.planning.edit import State
from rulebase.state.planning.ids import Offer
from rulebase.state.planning.windows import NEW_ROWS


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

    def copies_in(self, held: HeldRows) -> list[int]:
        """The new files that have just the content of one that is held."""
        present = {self.sources[number].digest for number in held.sources}
        return [number for number in self.numbers if self.sources[number].digest in present]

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

    `rows_of` gives a file's transactions, with their positions as `row`.
    """

    def __init__(self, sources: Sequence[Source], rows_of: Callable[[int], Transactions], answer: str | None) -> None:
        self._register = Register(sources, answer)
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
        self._register.enter(number for number in numbers if not self._is_mere_copy(number))
        self._matched = {}

    def _is_mere_copy(self, number: int) -> bool:
        return (
            number in self._dropped and self._register.has_copy(self._sources[number]) and not self._rest_of(number).n
        )

    def _rest_of(self, number: int) -> Transactions:
        rows = self._rows_of(number)
        weights = rows.weights
        for cut in (self._dropped.get(number, Cut()), self._matched.get(number, Cut())):
            weights[np.searchsorted(rows["row"].to_numpy(), cut.rows)] -= cut.weights
        return rows.weighing(weights)

    def _drop(self, number: int, cut: Cut) -> None:
        self._dropped[number] = Cut.joined([self._dropped.get(number, Cut()), cut])

    def take(self, number: int, name: str) -> Shared | None:
        """Drop what a file shares with earlier ones. Its rows are read only if it has their clues."""
        if not self._register.latest_like(source := self._sources[number]):
            return None
        rows = self._rest_of(number)
        if not (rows := rows.weighing(rows.weights * ~rows["given"].to_numpy())).n:
            return None  # Held rows with ids are known by those.
        shared = self._register.shared(source, rows, name, self._rest_of)
        self._drop(number, Cut.of(rows["row"], shared.known))
        for earlier, (own, overlap) in shared.overlaps.items():
            self._matched[earlier] = _added_up(self._matched.get(earlier, Cut()), Cut.of(own["row"], overlap.earlier))
            if overlap.torn is not None:
                self._drop(earlier, Cut.of(own["row"][-1:], own.weights[-1:]))
        return shared

    def take_again(self, number: int, name: str, oldest: int | None) -> bool:
        """`take` for a whole file that is added to a model. This says whether the model had any of it.

        Lines that are exactly an earlier file were dealt with then. They stay out even if they have since been removed
        or have expired, and no held row need be read. Only a window in time takes old ones back, if it has room again.
        """
        source, rows, self._matched = self._sources[number], self._rows_of(number), {}
        openings = ((self._sources[each].n_opening(source, rows), each) for each in self._register.latest_like(source))
        n_known, earlier = max(openings, default=(0, 0))
        is_known, shared = np.arange(rows.n) < n_known, None
        is_start_known = n_known > 0
        if n_known and oldest is not None:
            times = rows["time"].to_physical().to_numpy()
            close = {earlier, *self._register.close_to(source)}
            is_known &= times >= min(self._rows_of(each)["time"].to_physical().to_numpy().min() for each in close)
            is_start_known = bool((is_known | (times < oldest))[:n_known].all())
        if not (is_start_known and (n_known == rows.n or self._register.last_related(source) == earlier)):
            shared = self.take(number, name)
        self._drop(number, Cut.of(rows["row"], rows.weights * is_known))
        return bool(is_known.any() or (shared and shared.known.any()))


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


def offer_by_files(batch: Transactions, files: NewFiles, model: State, answer: str | None) -> Offer:
    """The files are compared with each other, and then each with those of the model."""
    rows_of = files.rows_with(model.history)
    twice, skipped = repeated_rows(files.sources, ([each] for each in files.numbers), rows_of, answer, files.name_of)
    versions = Versions(files.sources, rows_of, answer)
    versions.enter(model.history.sources)
    is_timed = isinstance(model.settings.window, timedelta)
    oldest = min((part.earliest for part in model.history.summaries), default=None) if is_timed else None
    for number in files.numbers:
        if versions.take_again(number, files.name_of(number), oldest):
            skipped.append(files.name_of(number))
    say_skipped(list(dict.fromkeys(skipped)))
    once, known = twice.rest_of(batch, NEW_ROWS), versions.dropped
    new = np.minimum(once, known.rest_of(batch, NEW_ROWS))
    return Offer(batch.weighing(once), new[once > 0], Cut.of(known.rows, known.weights * (known.rows < NEW_ROWS)))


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
