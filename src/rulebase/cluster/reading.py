"""Reading partitions on the workers, all by the plan that the first one settles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Flags, Words
from rulebase.cluster.workers import Future, Workers
from rulebase.data.spellings import spelt_like
from rulebase.data.transactions import Source, Transactions, all_labels, join
from rulebase.readers import Plan, Reading, announce, expand_paths, read, sniff
from rulebase.readers.paths import STANDARD_INPUT
from rulebase.readers.reshape import completed


def sources_of(data: Any) -> list[Any] | None:
    """Files, or the partitions of a Dask collection. None for data that is here already."""
    if hasattr(data, "to_delayed"):
        return list(np.ravel(np.array(data.to_delayed(), object)))
    paths = expand_paths(data)
    return [path.absolute() for path in paths] if paths and STANDARD_INPUT not in paths else None


class Partition(NamedTuple):
    """Transactions on a worker, and what the caller learns of them."""

    reading: Future
    plan: Plan
    sample: Transactions  # the first transaction, with all the labels, sources and tallies
    n: int
    digest: str


def _outline(reading: Reading) -> Partition:
    data = reading.transactions
    sample = replace(data.take(np.arange(min(data.n, 1))), sources=data.sources)
    return Partition(None, reading.plan, sample, data.n, data.digest() if data.sources else "")


def read_partitions(workers: Workers, sources: Sequence[Any], plan: Plan) -> Iterator[Partition]:
    """The partitions in order. At the end this says how they were read."""
    known, first = pl.Series(dtype=pl.String), None
    plan = workers.result(workers.submit(sniff, *workers.computed(sources[:1]), plan))
    for partition in _with_whole_transactions(workers, sources, plan):
        yield partition
        known, first = all_labels([known, partition.sample.labels]), first if first and first.n else partition.sample
    files = f"{len(sources):,} files" if len(sources) > 1 else str(sources[0])
    announce(files if isinstance(sources[0], Path) else "", partition.plan, first or partition.sample, len(known))


def _with_whole_transactions(workers: Workers, sources: Sequence[Any], plan: Plan) -> Iterator[Partition]:
    if len(sources) == 1 or not (plan.options.transaction or (plan.facts and plan.facts.key)):
        return _read_in_turn(workers, sources, plan)
    # A transaction's length is known only once its lines from all partitions are together.
    pieces = list(_read_in_turn(workers, sources, plan.without("max_items")))
    plan = replace(plan, facts=pieces[-1].plan.facts)
    return _outlined(workers, _whole(workers, [piece.reading for piece in pieces], plan))


def _read_in_turn(workers: Workers, sources: Sequence[Any], plan: Plan) -> Iterator[Partition]:
    """Should a partition settle more than the first did, such as the bins of a column, the later ones start again."""
    done, known = 0, pl.Series(dtype=pl.String)
    while done < len(sources):
        readings = [
            workers.submit(partial(read, plan=plan, quiet=True), each) for each in workers.computed(sources[done:])
        ]
        for partition in _outlined(workers, readings):
            if not spelt_like(partition.sample, known).labels.equals(partition.sample.labels, check_dtypes=True):
                (partition,) = _outlined(workers, [workers.submit(_respelt, partition.reading, known, first=True)])
            done, known = done + 1, all_labels([known, partition.sample.labels])
            progress.report("Reading", done / len(sources))
            yield partition
            if partition.plan != plan:
                plan = partition.plan
                break


def _respelt(reading: Reading, known: pl.Series) -> Reading:
    return reading._replace(transactions=spelt_like(reading.transactions, known))


def _outlined(workers: Workers, readings: list[Future]) -> Iterator[Partition]:
    """Empties the list, so that the workers can let go of a partition as soon as the caller does."""
    outlines = [workers.peek(reading, _outline) for reading in readings]
    while readings:
        yield workers.result(outlines.pop(0))._replace(reading=readings.pop(0))


def _whole(workers: Workers, readings: list[Future], plan: Plan) -> list[Future]:
    """Transactions whose id is in several partitions meet on one worker, and go back to where they began."""
    keys = [workers.submit(_keys, reading) for reading in readings]
    recurring = workers.submit(_recurring, keys)
    marks = [workers.submit(_among, each, recurring) for each in keys]
    pieces = [workers.submit(_placed, *each) for each in zip(readings, marks, strict=True)]
    united = workers.submit(_united, pieces, plan)
    return [
        workers.submit(_mended, reading, marked, workers.submit(_begun_in, united, number), plan)
        for number, (reading, marked) in enumerate(zip(readings, marks, strict=True))
    ]


def _keys(reading: Reading) -> Words:
    """A hash of each id without its date. Two ids with one hash only make a needless trip."""
    ids = reading.transactions.ids
    return np.zeros(0, np.uint64) if ids is None else ids.cast(pl.String).str.replace("@.*", "").hash().to_numpy()


def _recurring(keys: list[Words]) -> Words:
    rising = np.concatenate(keys)
    rising.sort()
    return np.unique(rising[1:][rising[1:] == rising[:-1]])


def _among(keys: Words, recurring: Words) -> Flags:
    return pl.Series(keys).is_in(pl.Series(recurring).implode()).to_numpy()


def _placed(reading: Reading, marked: Flags) -> Transactions:
    """The marked transactions, each with its position in the partition as `extra`."""
    data, positions = reading.transactions, np.flatnonzero(marked)
    return replace(data.take(positions), extra=pl.Series(positions), sources=(Source("", len(positions)),))


def _united(pieces: list[Transactions], plan: Plan) -> Transactions:
    return completed(join(pieces), plan.without("max_items"))


def _begun_in(united: Transactions, number: int) -> Transactions:
    start = sum(source.n_rows for source in united.sources[:number])
    return united.between(start, start + united.sources[number].n_rows)


def _mended(reading: Reading, marked: Flags, begun_here: Transactions, plan: Plan) -> Reading:
    data = reading.transactions
    if marked.any():
        both = join([_placed(reading, ~marked), begun_here])
        assert both.extra is not None
        data = replace(
            both.take(np.argsort(both.extra.to_numpy())),
            extra=None,
            name_counts=data.name_counts,
            group_counts=data.group_counts,
            sources=tuple(source._replace(n_rows=both.n) for source in data.sources),
        )
    return Reading(completed(data, plan), plan)
