"""The files of an add or a removal, beside those that the model has seen."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from rulebase._core.arrays import offsets_of
from rulebase._core.messages import counted, notices, spelt
from rulebase.data.sources import Source
from rulebase.data.transactions import Transactions
from rulebase.readers import Reading
from rulebase.readers.addresses import Origin
from rulebase.readers.file import name_of
from rulebase.readers.options import Options
from rulebase.readers.reading import clues_from, fingerprints_of
from rulebase.state.history import Cut, HeldRows
from rulebase.state.planning.edit import State
from rulebase.state.planning.ids import Offer
from rulebase.state.planning.versions import Versions
from rulebase.state.planning.windows import NEW_ROWS


class NewFiles:
    """The files of a reading, numbered on from those that a model has seen."""

    def __init__(self, seen: tuple[Source, ...], reading: Reading) -> None:
        self._files, self._rows, batch = reading.files, reading.by_file(), reading.transactions
        self.sources = (*seen, *reading.sources())
        self.numbers = range(len(seen), len(self.sources))
        self.numbered = batch.with_columns(source=batch["source"] + len(seen)) if self._files else batch

    def name_of(self, number: int) -> str:
        return name_of(self._files[number - self.numbers.start])

    def versions(self, held: HeldRows, answer: str | None) -> Versions:
        """Of the held files and these, with none entered yet. The positions of these rows count on from `NEW_ROWS`."""
        starts = NEW_ROWS + offsets_of(np.array([rows.n for rows in self._rows], np.int64))

        def rows_of(number: int) -> Transactions:
            if (at := number - self.numbers.start) < 0:
                return held.rows_from(number)
            return self._rows[at].with_columns(row=np.arange(starts[at], starts[at + 1]))

        return Versions(self.sources, rows_of, self.name_of, answer)

    def copies_in(self, held: HeldRows) -> list[int]:
        """The new files that have just the content of one that is held."""
        present = {self.sources[number].digest for number in held.sources}
        return [number for number in self.numbers if self.sources[number].digest in present]

    def entered(self, come: Transactions) -> tuple[tuple[Source, ...], Transactions]:
        """The model's files once these rows are in, and the rows with their numbers. A mere re-run leaves no trace."""
        if not self._files:
            return self.sources, come
        sources, new_number = needed_sources(self.sources, self.numbers.start, set(come["source"].unique()))
        return sources, come.with_columns(source=new_number.gather(come["source"]))


def needed_sources(sources: Sequence[Source], n_old: int, with_rows: set[int]) -> tuple[tuple[Source, ...], pl.Series]:
    """Without the new files that have no rows and equal an old one. This also gives the new number of each file."""
    seen = {source.digest for source in sources[:n_old]}
    kept = [n for n, source in enumerate(sources) if n < n_old or n in with_rows or source.digest not in seen]
    return tuple(sources[n] for n in kept), pl.Series(np.searchsorted(kept, np.arange(len(sources))))


def offer_by_files(batch: Transactions, files: NewFiles, model: State, answer: str | None) -> Offer:
    """The files are compared with each other, and then each with those of the model."""
    held = model.history
    in_batch, in_model = files.versions(held, answer), files.versions(held, answer)
    skipped = in_batch.drop_repeats_among([number] for number in files.numbers)
    in_model.enter(held.sources)
    is_timed = isinstance(model.settings.window, timedelta)
    oldest = min((part.earliest for part in held.summaries), default=None) if is_timed else None
    skipped += [number for number in files.numbers if in_model.drop_known(number, oldest)]
    say_skipped([files.name_of(number) for number in dict.fromkeys(skipped)])

    once, known = in_batch.dropped.rest_of(batch, NEW_ROWS), in_model.dropped
    new = np.minimum(once, known.rest_of(batch, NEW_ROWS))
    half_lines = Cut.of(known.rows, known.weights * (known.rows < NEW_ROWS))
    return Offer(batch.weighing(once), new[once > 0], superseded=half_lines)


def without_held_files(paths: list[Origin], model: State, options: Options) -> tuple[list[Origin], int]:
    """The files that must be read, and the number of transactions in the others, all of which the model holds.

    The last held file is read all the same, so that the new ones are checked against it. With a window all are read,
    since held rows take up room in it.
    """
    if model.settings.window is not None or model.history.is_weighted or options.query:
        return paths, 0
    n_held = model.history.sources
    whole = (source for number, source in enumerate(model.settings.sources) if n_held[number] == source.n_rows)
    n_rows = {clue: source.n_rows for source in whole for clue in source.clues}
    held = [(at, n_rows[clue]) for at, clue in clues_from(fingerprints_of(paths), options).items() if clue in n_rows]
    if passed := dict(held[:-1]):
        notices.info(f"Passed over {counted(len(passed), 'file')} that the model holds already.")
    return [path for at, path in enumerate(paths) if at not in passed], sum(passed.values())


def say_skipped(names: Sequence[str]) -> None:
    if names:
        files = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
        notices.warning("Skipped what was already added of %s. %s adds it anyway.", files, spelt("again", True))
