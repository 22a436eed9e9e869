"""The one way from data to a model's first snapshot.

The data is cut into pieces. Each is read and stored on its own, here or on a worker, and only its outline comes back.
What the pieces share is settled afterwards, as it is for the models of a merge.
"""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.messages import InputError, spelt
from rulebase.data.identity import DIFFERENT, DoubtfulIdError, n_later_visits, say_split
from rulebase.data.ids import Id, counting, id_column, next_id_after
from rulebase.data.items import all_labels
from rulebase.data.sources import Source
from rulebase.data.spellings import spelt_like
from rulebase.data.thresholds import AUTOMATIC, Threshold
from rulebase.data.transactions import NO_ROWS, Transactions
from rulebase.data.votes import Tally, tally_of
from rulebase.readers import Plan, Reading, expand_paths
from rulebase.readers.addresses import Origin, Server
from rulebase.readers.file import blaming, files_in_words, name_of
from rulebase.readers.formats.registry import Piece, pieces_in
from rulebase.readers.job import Job
from rulebase.readers.reading import SOME_LACK_IDS, announce, chunks_of, read
from rulebase.readers.reshape import say_left_out
from rulebase.state import settling
from rulebase.state.history import MEMORY, History, MemoryPart, Part, PartStore, Totals, summed
from rulebase.state.planning.adding import check_one_each, check_room
from rulebase.state.planning.files import say_skipped
from rulebase.state.planning.windows import refuse_gap
from rulebase.state.snapshot import Settings, Snapshot

# Smaller files are read together up to this many bytes, and larger ones are cut. A small one that is compressed takes
# up to twenty times as much memory.
_BYTES_A_PIECE = 16 << 20
# The chunks of a table are read together up to about as many rows as that.
_ROWS_A_PIECE = 500_000


class Runner:
    """Does work here and at once. A cluster's runner gives futures instead, and has some tasks under way `ahead`."""

    ahead = 0

    def submit(self, work: Callable[..., Any], *arguments: Any, first: bool = False) -> Any:
        return work(*arguments)

    def peek(self, future: Any, view: Callable[[Any], Any]) -> Any:
        """A view of a value that stays where it is."""
        return view(future)

    def result(self, future: Any) -> Any:
        return future


HERE = Runner()


class Pieces(NamedTuple):
    """`n` is how many there are, or 0 if that is not known."""

    each: Iterable[Any]
    n: int = 0
    runner: Runner = HERE

    @property
    def are_several(self) -> bool:
        return self.n != 1


def pieces_of(data: Any, plan: Plan | None = None, size: int = _BYTES_A_PIECE, at_least: int = 1) -> Pieces:
    """Groups of files, groups of a table's chunks, or else all of the data. With a `plan`, large sources are cut."""
    if origins := expand_paths(data):
        sizes = list(map(_size_of, origins))
        groups = list(_grouped(zip(origins, sizes, strict=True), min(size, sum(sizes) / at_least)))
        # Where ids do not tell transactions apart, nothing could join an order that was cut in two.
        if plan is None or plan.options.repeats == DIFFERENT or max(sizes) <= size:
            return Pieces(groups, len(groups))
        return Pieces(_cut(groups, Job(plan.options, plan.facts), size))
    if isinstance(chunks := chunks_of(data), list) and len(chunks) == 1:
        return Pieces(chunks, 1)
    # A chunk that does not know its length is a piece by itself.
    sized = ((chunk, chunk.shape[0] if hasattr(chunk, "shape") else _ROWS_A_PIECE) for chunk in chunks)
    return Pieces(_grouped(sized, _ROWS_A_PIECE))


def _size_of(origin: Origin) -> int:
    return sys.maxsize if isinstance(origin, Server) else origin.stat().st_size if origin.is_file() else 0


def _cut(groups: list[list[Origin]], job: Job, size: int) -> Iterator[list[Origin] | Piece]:
    for group in groups:
        yield from pieces_in(group[0], job, size) if _size_of(group[0]) > size else [group]


def _grouped(sized: Iterable[tuple[Any, int]], most: float) -> Iterator[list[Any]]:
    group, total = list[Any](), 0
    for each, size in sized:
        if group and total + size > most:
            yield group
            group, total = [], 0
        group.append(each)
        total += size
    yield group


class _Outline(NamedTuple):
    """A reading with only its first transaction, and what the caller must know of the others."""

    reading: Reading
    n: int
    n_lines: int
    sources: list[Source]


def _outline(reading: Reading) -> _Outline:
    rows = reading.transactions
    first = rows.gathered(np.arange(min(rows.n, 1)))
    n_lines = int(rows["line"].fill_null(0).to_numpy().max(initial=-1)) + 1
    return _Outline(reading._replace(transactions=first), rows.n, n_lines, reading.sources())


class _Begun(NamedTuple):
    """A piece that is being read by a `plan`, with the futures of its reading and of that one's outline."""

    piece: Any
    plan: Plan
    reading: Any
    outline: Any


def _readings(pieces: Pieces, plan: Plan) -> Iterator[tuple[_Begun, _Outline]]:
    """Each piece as if it were read after the earlier ones, by the plan that they settled and in their spelling.

    Pieces that were read ahead are read again if that would have made a difference.
    """
    runner, waiting, labels = pieces.runner, iter(pieces.each), None

    def begin(piece: Any) -> _Begun:
        reading = runner.submit(partial(read, plan=plan, known=labels, is_piece=pieces.are_several), piece)
        return _Begun(piece, plan, reading, runner.peek(reading, _outline))

    under_way, n_done = deque(map(begin, islice(waiting, 1))), 0
    while under_way:
        begun = under_way.popleft()
        outline = runner.result(begun.outline) if begun.plan == plan else None
        if outline is None or (runner.ahead and not _is_spelt_like(outline.reading.transactions, labels)):
            begun = begin(begun.piece)
            outline = runner.result(begun.outline)
        plan, own = outline.reading.plan, outline.reading.transactions.labels
        labels = own if labels is None else all_labels([labels, own])
        n_done += 1
        if pieces.n > 1:
            progress.report("Reading", n_done / pieces.n)
        yield begun, outline
        del begun  # Its rows need not be in memory beside the next ones.
        under_way.extend(map(begin, islice(waiting, runner.ahead + 1 - len(under_way))))


def _is_spelt_like(rows: Transactions, known: pl.Series | None) -> bool:
    return known is None or spelt_like(rows, known).labels.equals(rows.labels, check_dtypes=True)


class _Place(NamedTuple):
    """What a piece must know of those before it. One that `has_neighbours` may share a transaction with them."""

    store: PartStore
    first_row: int
    first_source: int
    first_line: int
    ids: list[Id] | None
    has_neighbours: bool


def _stored(place: _Place, reading: Reading) -> Snapshot:
    rows = reading.transactions
    ids = rows.ids if place.ids is None else id_column(place.ids)
    rows = rows.with_columns(
        id=counting(place.first_row, rows.n) if ids is None else ids,
        given=ids is not None,
        source=rows["source"] + place.first_source if reading.files else None,
        line=rows["line"] + place.first_line if reading.files else None,
        added=False,
    )
    # An order at either end may be cut in two. It waits in memory, so that no part need be written again for it.
    if place.has_neighbours and reading.plan.layout == "lines" and rows.n > 1:
        first, last = (MemoryPart(rows.gathered(np.array([at]))) for at in (0, rows.n - 1))
        parts = first, *place.store.write(rows.between(1, rows.n - 1)), last
    else:
        parts = tuple(place.store.write(rows))
    return Snapshot(Settings(votes=tally_of(rows)), History(Totals.of(rows), parts), next_id_after(0, rows["id"]))


@dataclass
class _Intake:
    """What the outlines have shown so far. `sample` has the first transaction, and `ids` are the caller's own."""

    settings: Settings
    ids: list[Id] | None
    n_rows: int = 0
    n_with_ids: int = 0
    n_lines: int = 0  # of the last file
    files: list[Origin] = field(default_factory=list)
    cut: set[int] = field(default_factory=set)  # the numbers of the files that came in several pieces
    sample: Transactions = NO_ROWS

    def side_by_side(self, pieces: Pieces, store: PartStore) -> Snapshot:
        """Each piece is stored by whoever read it, as soon as the number of rows before it is known."""
        storing = []
        for begun, outline in _readings(pieces, self.settings.plan):
            goes_on = isinstance(begun.piece, Piece) and begun.piece.number > 0
            ids = None if self.ids is None else self.ids[self.n_rows : self.n_rows + outline.n]
            if ids is None or len(ids) == outline.n:  # Too few ids are refused once all rows are counted.
                source, line = (len(self.files) - 1, self.n_lines) if goes_on else (len(self.files), 0)
                place = _Place(store, self.n_rows, source, line, ids, pieces.are_several)
                storing.append(pieces.runner.submit(partial(_stored, place), begun.reading, first=True))
            self._note(outline, goes_on)
            del begun
        if self.ids is not None:
            check_one_each(self.ids, self.n_rows)
        parts, totals, votes, next_id = list[Part](), list[Totals](), Tally(), 0
        for piece in map(pieces.runner.result, storing):
            parts += piece.history.parts
            totals = [summed([*totals, piece.history.totals], self.settings.declared)]
            votes.update(piece.settings.votes)
            next_id = max(next_id, piece.next_id)
        return Snapshot(replace(self.settings, votes=votes), History(totals[0], tuple(parts), store), next_id)

    def _note(self, outline: _Outline, goes_on: bool) -> None:
        """A piece that `goes_on` with the last file is no source of its own."""
        reading, before = outline.reading, self.settings
        if goes_on:
            sources = (*before.sources[:-1], before.sources[-1].followed_by(outline.sources[0]))
            self.cut.add(len(sources) - 1)
        else:
            sources = (*before.sources, *outline.sources)
            self.files += reading.files
        self.settings = replace(before, plan=reading.plan, declared=before.declared | reading.declared, sources=sources)
        self.n_lines = self.n_lines * goes_on + outline.n_lines
        self.n_rows += outline.n
        self.n_with_ids += 0 if self.ids is None and reading.transactions.ids is None else outline.n
        self.sample = self.sample if self.sample.n else reading.transactions

    def with_whole_transactions(self, snapshot: Snapshot) -> Snapshot:
        """What `read` does for the files or chunks of one piece, for rows with ids in all pieces."""
        plan, some_lack_ids = self.settings.plan, self.n_with_ids < self.n_rows
        for source in self.cut if plan.layout == "lines" and self.ids is None else ():
            with blaming(name_of(self.files[source])):
                snapshot = _with_whole_orders(snapshot, source)
        recurring = settling.recurring_ids(snapshot.history)
        if not (self.files or self.ids or plan.key):
            # The index of a frame's chunks gives ids only if it would for the whole frame.
            drops_ids = len(recurring) > 0 or some_lack_ids
        elif some_lack_ids:
            raise InputError(SOME_LACK_IDS)
        else:
            with blaming(files_in_words(self.files)):
                snapshot = settling.with_distinct_ids(snapshot, recurring, not self.files and plan.layout == "lines")
            drops_ids = plan.options.repeats == DIFFERENT and self.ids is None
        short = settling.without_unwanted_rows(snapshot)
        say_left_out(snapshot.history.n_rows - short.history.n_rows, snapshot.history.n_rows, plan.options)
        return settling.renumbered(short, 0, all_ids=True) if drops_ids else short


def _with_whole_orders(snapshot: Snapshot, source: int) -> Snapshot:
    """No piece can tell whether a guessed key starts again in another, so that joins only what a cut has parted."""
    plan, recurring = snapshot.settings.plan, settling.recurring_ids(snapshot.history)
    rows = recurring[(snapshot.history.take(recurring)["source"] == source).to_numpy()]
    try:
        return settling.with_distinct_ids(snapshot, rows, are_lines=bool(plan.options.transaction))
    except DoubtfulIdError as doubt:
        raise InputError(
            f"{doubt.cause} If all lines with one id are one transaction, pass "
            f"{spelt('transaction', list(plan.key))}. If the ids start again, also name the column of the shop "
            f"with {spelt('transaction')}, or that of the date with {spelt('time')}."
        ) from None


def taken_in(
    pieces: Pieces,
    settings: Settings,
    store: PartStore = MEMORY,
    ids: list[Id] | None = None,
    again: bool = False,
    expire: bool = False,
) -> Snapshot:
    """A snapshot that is yet to be mined. A context with no threshold is taken whole."""
    try:
        snapshot = (intake := _Intake(settings, ids)).side_by_side(pieces, store)
    finally:
        if isinstance(pieces.each, Generator):
            pieces.each.close()  # A notebook keeps an error's traceback, which would keep a database locked.
    if not intake.n_with_ids and not again:
        names = list(map(name_of, intake.files))
        snapshot, skipped = settling.without_repeated_files(snapshot, ([at] for at in range(len(names))), names)
        say_skipped(skipped)
    elif intake.n_with_ids and (pieces.are_several or ids is not None):
        snapshot = intake.with_whole_transactions(snapshot)

    plan, history = snapshot.settings.plan, snapshot.history
    if pieces.are_several:
        announce(files_in_words(intake.files), plan, intake.sample, snapshot.n_items)
    if history.text_ids and history.newest is not None:
        say_split(sum(map(n_later_visits, history.entries())))

    inside = settling.within_window(snapshot)
    if isinstance(settings.window, timedelta) and inside.n < snapshot.n and not expire:
        refuse_gap(settings.window, history)
    check_room(inside.n)
    is_whole_context = plan.is_context and settings.threshold == AUTOMATIC
    threshold = Threshold("count", Fraction(0)) if is_whole_context else settings.threshold
    return replace(inside, settings=replace(inside.settings, threshold=threshold), history=inside.history.written())
