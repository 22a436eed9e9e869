"""Mining on a Dask cluster, by the same steps as for parts on one machine.

With a folder, the workers read the partitions, write them as parts and mine those, so that only lattices and counts
reach the caller. A model in one file holds its rows, so for that they come to the caller too.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.errors import TooLargeError
from rulebase.cluster.reading import Partition, read_partitions, sources_of
from rulebase.cluster.workers import SharedFolder, Workers
from rulebase.data.transactions import join
from rulebase.readers import Reading, read
from rulebase.state.history import Block, Folder, History, Id, Part, PartCounts
from rulebase.state.planning.adding import check_room, say_skipped
from rulebase.state.planning.ids import next_id_after
from rulebase.state.routes import mined
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.start import taken_in
from rulebase.state.storage.parts import PART_CELLS, PartsFolder, in_even_blocks


def mine_on_cluster(
    client: Any, data: Any, settings: Settings, ids: list[Id] | None, again: bool, folder: PartsFolder | None
) -> Snapshot:
    """What `state.start.start` gives, made by the client's workers."""
    workers = Workers(client)
    snapshot = Snapshot(settings, History(folder=folder and SharedFolder(folder.path, workers)))
    if (sources := sources_of(data)) is None:
        snapshot = taken_in(snapshot, *read(data, settings.plan), ids, again)
    else:
        partitions = read_partitions(workers, sources, settings.plan)
        snapshot = _taken_in(workers, snapshot, partitions, ids, again)
    if folder:
        return mined(replace(snapshot, history=snapshot.history.written()))
    history = snapshot.history
    n_blocks = workers.n_workers * (1 + len(history.whole.rows.values) // (workers.n_workers * PART_CELLS))
    scattered = replace(history, parts=tuple(in_even_blocks(history.whole, n_blocks)), folder=workers)
    with suppress(TooLargeError):
        return replace(mined(replace(snapshot, history=scattered)), history=history)
    # A group can be too large at its share of the threshold where all rows are not, and those are at hand.
    return mined(snapshot)


def _taken_in(
    workers: Workers, snapshot: Snapshot, partitions: Iterator[Partition], ids: list[Id] | None, again: bool
) -> Snapshot:
    first = next(partitions)
    partitions, folder = chain([first], partitions), snapshot.history.folder
    if folder and ids is None and snapshot.settings.window is None and not first.plan.is_context:
        return _written(workers, folder, snapshot.settings, partitions, again)
    readings = (workers.result(partition.reading, quiet=True) for partition in partitions)
    if folder and ids is None:
        # A window follows the order of arrival, so the partitions pass through here one at a time.
        for batch, plan in readings:
            snapshot = taken_in(snapshot, batch, plan, None, again)
        return snapshot
    batches, plans = zip(*readings, strict=True)
    return taken_in(snapshot, join(batches), plans[-1], ids, again)


class _Place(NamedTuple):
    """What a partition must know of those before it."""

    first_id: int
    source: int | None


class _Written(NamedTuple):
    parts: Sequence[Part]
    counts: PartCounts
    next_id: int


def _write(place: _Place, folder: Folder, reading: Reading) -> _Written:
    batch = reading.transactions
    defaults = pl.int_range(place.first_id, place.first_id + batch.n, dtype=pl.Int64, eager=True)
    block = Block.of(batch, defaults if batch.ids is None else batch.ids, source=place.source)
    return _Written(folder.write(block), PartCounts.of(block), next_id_after(0, block.ledger["id"]))


def _written(
    workers: Workers, folder: Folder, settings: Settings, partitions: Iterable[Partition], again: bool
) -> Snapshot:
    """Each partition is written by the worker that read it, as soon as the number of rows before it is known."""
    n_rows, writing, skipped = 0, [], list[str]()
    for reading, plan, sample, n, digest in partitions:
        if n and digest in settings.digests and sample.ids is None and not again:
            skipped += [source.name for source in sample.sources]
            continue
        place = _Place(n_rows, len(settings.digests) if digest else None)
        writing.append(workers.submit(partial(_write, place, folder), reading, first=True))
        digests = (*settings.digests, digest) if digest else settings.digests
        settings, n_rows = replace(settings.counting([sample] if n else []), plan=plan, digests=digests), n_rows + n
    say_skipped(skipped)
    history, next_id = History(folder=folder), 0
    for written in map(workers.result, writing):
        history = History.of_parts([*history.parts, *written.parts], [history.counts, written.counts], folder)
        next_id = max(next_id, written.next_id)
    check_room(history.total)
    return Snapshot(settings, history, next_id)
