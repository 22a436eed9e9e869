"""The one way from data to a model's first snapshot.

The data is cut into pieces. Each is read and stored on its own, here or on a worker, and only its outline comes back.
What the pieces share is settled afterwards, as it is for the models of a merge.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.errors import InputError
from rulebase.data.identity import DIFFERENT, n_later_visits, say_split
from rulebase.data.ids import Id, counting, id_column, next_id_after
from rulebase.data.items import all_labels
from rulebase.data.sources import Source
from rulebase.data.spellings import spelt_like
from rulebase.data.thresholds import AUTOMATIC, Threshold
from rulebase.data.transactions import Transactions
from rulebase.data.votes import Tally, tally_of
from rulebase.readers import Plan, Reading, expand_paths
from rulebase.readers.file import blaming, files_in_words, name_of
from rulebase.readers.reading import announce, chunks_of, read, say_too_long, within_length
from rulebase.state import settling
from rulebase.state.history import MEMORY, History, Part, Store, Totals, summed
from rulebase.state.planning.adding import check_one_each, check_room
from rulebase.state.planning.repeats import say_skipped, sources_of
from rulebase.state.planning.windows import refuse_gap
from rulebase.state.snapshot import Settings, Snapshot

# Files are read together up to this many bytes. Compressed ones take up to twenty times as much memory.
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


def pieces_of(data: Any, at_least: int = 1) -> Pieces:
    """Groups of files, groups of a table's chunks, or else all of the data."""
    if paths := expand_paths(data):
        sizes = [os.path.getsize(path) if path.is_file() else 0 for path in paths]
        groups = list(_grouped(zip(paths, sizes, strict=True), min(_BYTES_A_PIECE, sum(sizes) / at_least)))
        return Pieces(groups, len(groups))
    if isinstance(chunks := chunks_of(data), list) and len(chunks) == 1:
        return Pieces(chunks, 1)
    return Pieces(_grouped(((each, getattr(each, "shape", [_ROWS_A_PIECE])[0]) for each in chunks), _ROWS_A_PIECE))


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
    sources: list[Source]


def _outline(reading: Reading) -> _Outline:
    rows, files = reading.transactions, [within_length(each, reading.options.max_items) for each in reading.by_file()]
    return _Outline(
        reading._replace(transactions=rows.gathered(np.arange(min(rows.n, 1)))),
        rows.n,
        sources_of(reading.files, files),
    )


def _readings(pieces: Pieces, plan: Plan) -> Iterator[tuple[Any, _Outline]]:
    """Each piece as if it were read after the earlier ones, by the plan that they settled and in their spelling.

    Pieces that were read ahead are read again if that would have made a difference.
    """
    runner, waiting, labels = pieces.runner, iter(pieces.each), None

    def begun(piece: Any) -> tuple[Any, Plan, Any, Any]:
        reading = runner.submit(partial(read, plan=plan, known=labels, is_piece=True), piece)
        return piece, plan, reading, runner.peek(reading, _outline)

    under_way, n_done = deque(map(begun, islice(waiting, 1))), 0
    while under_way:
        piece, its_plan, reading, peeked = under_way.popleft()
        outline = runner.result(peeked) if its_plan == plan else None
        if outline is None or (runner.ahead and not _is_spelt_like(outline.reading.transactions, labels)):
            *_, reading, peeked = begun(piece)
            outline = runner.result(peeked)
        own = outline.reading.transactions.labels
        plan, labels, n_done = outline.reading.plan, own if labels is None else all_labels([labels, own]), n_done + 1
        if pieces.n > 1:
            progress.report("Reading", n_done / pieces.n)
        yield reading, outline
        del piece, reading
        under_way.extend(map(begun, islice(waiting, runner.ahead + 1 - len(under_way))))


def _is_spelt_like(rows: Transactions, known: pl.Series | None) -> bool:
    return known is None or spelt_like(rows, known).labels.equals(rows.labels, check_dtypes=True)


class _Place(NamedTuple):
    """What a piece must know of those before it. One that `has_neighbours` may share a transaction with them."""

    store: Store
    first_row: int
    first_source: int
    ids: list[Id] | None
    has_neighbours: bool


class _Stored(NamedTuple):
    parts: Sequence[Part]
    totals: Totals
    votes: Tally
    next_id: int


def _stored(place: _Place, reading: Reading) -> _Stored:
    rows = reading.transactions
    ids = rows.ids if place.ids is None else id_column(place.ids)
    rows = rows.with_columns(
        id=counting(place.first_row, rows.n) if ids is None else ids,
        given=ids is not None,
        source=rows["source"] + place.first_source if reading.files else None,
        added=False,
    )
    # An order at either end may be cut in two. It waits in memory, so that no part need be written again for it.
    start, stop = (
        (1, rows.n - 1) if place.has_neighbours and reading.plan.layout == "lines" and rows.n > 1 else (0, rows.n)
    )
    ends = [MEMORY.write(rows.gathered(np.arange(*bounds))) for bounds in ((0, start), (stop, rows.n))]
    parts = [*ends[0], *place.store.write(rows.between(start, stop)), *ends[1]]
    return _Stored(parts, Totals.of(rows), tally_of(rows), next_id_after(0, rows["id"]))


class _Gathered(NamedTuple):
    """All pieces side by side. `sample` has the first transaction, and `kinds` says whether pieces had ids."""

    snapshot: Snapshot
    sample: Transactions
    files: list[Path]
    kinds: set[bool]
    n_pieces: int


def _gathered(pieces: Pieces, settings: Settings, store: Store, ids: list[Id] | None) -> _Gathered:
    """Each piece is stored by whoever read it, as soon as the number of rows before it is known."""
    n_rows, storing, sample, files, kinds = 0, [], Transactions(), list[Path](), set[bool]()
    for reading, (outline, n, sources) in _readings(pieces, settings.plan):
        own_ids = None if ids is None else ids[n_rows : n_rows + n]
        if own_ids is None or len(own_ids) == n:
            place = _Place(store, n_rows, len(files), own_ids, pieces.n != 1)
            storing.append(pieces.runner.submit(partial(_stored, place), reading, first=True))
        declared, sources = settings.declared | outline.declared, [*settings.sources, *sources]
        settings = replace(settings, plan=outline.plan, declared=declared, sources=tuple(sources))
        n_rows, sample = n_rows + n, sample if sample.n else outline.transactions
        files += outline.files
        kinds |= {ids is not None or outline.transactions.ids is not None} if n else set()
        del reading
    if ids is not None:
        check_one_each(ids, n_rows)
    parts, totals, votes, next_id = list[Part](), list[Totals](), Counter(settings.votes), 0
    for stored in map(pieces.runner.result, storing):
        parts += stored.parts
        totals, next_id = [summed([*totals, stored.totals], settings.declared)], max(next_id, stored.next_id)
        votes.update(stored.votes)
    snapshot = Snapshot(replace(settings, votes=votes), History(totals[0], tuple(parts), store), next_id)
    return _Gathered(snapshot, sample, files, kinds, len(storing))


def _distinct(gathered: _Gathered, has_given_ids: bool, again: bool) -> Snapshot:
    """With each transaction once."""
    snapshot, _, files, kinds, n_pieces = gathered
    plan, answer = snapshot.settings.plan, snapshot.settings.plan.options.repeats
    if kinds == {False}:
        groups = ([number] for number in range(0 if again else len(files)))
        snapshot, skipped = settling.without_repeated_files(snapshot, groups, answer, lambda at: name_of(files[at]))
        say_skipped(skipped)
        return snapshot
    recurring = settling.recurring_ids(snapshot.history) if n_pieces > 1 or has_given_ids else np.zeros(0, np.int64)
    if not (files or has_given_ids or plan.options.transaction or (plan.facts and plan.facts.key)):
        # The index of a frame's chunks gives ids only if it would for the whole frame.
        return settling.renumbered(snapshot, 0, all_ids=True) if len(recurring) or len(kinds) > 1 else snapshot
    if len(kinds) > 1:
        raise InputError("Some of the data has transaction ids and some has none. Add them separately.")
    with blaming(files_in_words(files)):
        snapshot = settling.with_distinct_ids(snapshot, recurring, answer, not files and plan.layout == "lines")
    short = settling.within_length(snapshot, plan.options.max_items)
    say_too_long(snapshot.history.n_rows - short.history.n_rows, snapshot.history.n_rows, plan.options.max_items)
    return settling.renumbered(short, 0, all_ids=True) if answer == DIFFERENT and not has_given_ids else short


def taken_in(
    pieces: Pieces,
    settings: Settings,
    store: Store = MEMORY,
    ids: list[Id] | None = None,
    again: bool = False,
    expire: bool = False,
) -> Snapshot:
    """A snapshot that is yet to be mined. A context with no threshold is taken whole."""
    gathered = _gathered(pieces, settings, store, ids)
    snapshot = _distinct(gathered, ids is not None, again)
    settings, history = snapshot.settings, snapshot.history
    announce(files_in_words(gathered.files), settings.plan, gathered.sample, snapshot.n_items)
    if history.text_ids and history.newest is not None:
        say_split(sum(map(n_later_visits, history.entries())))
    inside = settling.within_window(snapshot)
    if isinstance(settings.window, timedelta) and inside.n < snapshot.n and not expire:
        refuse_gap(settings.window, history)
    check_room(inside.n)
    settings = inside.settings
    if settings.plan.is_context and settings.threshold == AUTOMATIC:
        settings = replace(settings, threshold=Threshold("count", Fraction(0)))
    return replace(inside, settings=settings, history=inside.history.written())
