"""Mining on a Dask cluster.

Each partition is read and mined where it lies, at its share of the threshold. The caller merges the lattices,
and asks the partitions about the itemsets that they hid. The rows come to the caller last, as integer codes,
because a model needs them for later updates.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Ints, Ragged, concatenate
from rulebase._core.errors import InputError, LimitExceededError, RulebaseError, notices
from rulebase._core.threads import single_thread
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import Lattice, canonical
from rulebase._engine.mining.merge import merge_lattices
from rulebase._engine.mining.mine import mine_lattice
from rulebase.data.items import codes_in
from rulebase.data.thresholds import Threshold, whole_number
from rulebase.data.transactions import Transactions, all_labels, join, same_kind_of_id
from rulebase.readers import Recipe, expand_paths, read
from rulebase.readers.paths import STANDARD_INPUT
from rulebase.readers.reshape import one_row_per_id, without_large
from rulebase.state.guard import cut_to_automatic, mine_automatic
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage.mining import share_of
from rulebase.state.updates import mined

try:
    import dask
    import distributed
except ImportError:
    raise RulebaseError("Mining on a cluster needs Dask. In rulebase's folder, run: pip install '.[dask]'") from None

Future = Any
_CONNECT_SECONDS = 5
# Below about this count, chance makes a partition's lattice far larger than its part in the result.
_LEAST_SHARE = 16


@contextmanager
def cluster(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client of the scheduler at an address, or of a local cluster of one-thread workers."""
    if (scheduler is None) == (workers is None):
        raise InputError("Give either --scheduler or --workers, not both.")
    with ExitStack() as stack:
        if scheduler is None:
            local = distributed.LocalCluster(
                n_workers=whole_number("workers", workers, 1),
                threads_per_worker=1,
                env={"POLARS_MAX_THREADS": "1"},
                memory_limit=0,
                host="127.0.0.1",
                # With no address, the scheduler would still serve its status pages on port 8787.
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(local)
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise RulebaseError(
                f"No Dask scheduler answers at {scheduler}. Check the address, such as tcp://HOST:8786, "
                "or use --workers N for a cluster on this machine."
            ) from None
        yield stack.enter_context(client)


class _Summary(NamedTuple):
    """What the caller learns of a partition before mining."""

    recipe: Recipe
    n: int
    labels: pl.Series
    ids: pl.Series | None


def _read(source: Any, recipe: Recipe) -> tuple[Transactions, Recipe] | InputError:
    try:
        with single_thread():
            return read(source, recipe)
    except InputError as error:
        return error  # Returned, since Dask would log a raised one with its traceback.


def _summarize(reading: tuple[Transactions, Recipe] | InputError) -> _Summary | InputError:
    if isinstance(reading, InputError):
        return reading
    data, recipe = reading
    return _Summary(recipe, data.n, data.labels, data.ids)


def _rows(reading: tuple[Transactions, Recipe], split_ids: pl.Series | None, split: bool) -> Transactions:
    """A partition's transactions that other partitions have a part of, or those that they have not."""
    data = reading[0]
    if split_ids is None or data.ids is None:
        return data
    return data.take(np.flatnonzero(data.ids.cast(split_ids.dtype).is_in(split_ids.implode()).to_numpy() == split))


def _coded(parts: Sequence[Transactions], labels: pl.Series, max_items: int | None, unite: bool) -> Ragged:
    parts = [one_row_per_id(join(parts), unite=True)] if unite else parts
    rows = concatenate([part.coded_by(labels) for part in parts])
    if max_items is None:
        return rows
    return Transactions(labels, rows).take(np.flatnonzero(rows.lengths <= max_items)).rows


def _mine(rows: Ragged, n_items: int, floor: int, limit: int) -> Lattice | None:
    try:
        with single_thread():
            return mine_lattice(Rows(rows, n_items), floor, limit)
    except LimitExceededError:
        return None


def _automatic_count(rows: Ragged, n_items: int, limit: int) -> int:
    with single_thread():
        return mine_automatic(Rows(rows, n_items), 1, limit)[0]


def _close(rows: Ragged, n_items: int, sets: Ragged, bounds: Ragged) -> tuple[Ints, Ragged]:
    with single_thread():
        return Rows(rows, n_items).close(sets, bounds)


class _Job:
    def __init__(self, client: Any) -> None:
        self.client = client
        if not isinstance(client, distributed.Client) or client.status != "running":
            raise InputError(f"client must be a running dask.distributed.Client, not {client!r:.60}.")
        try:
            client.wait_for_workers(1, timeout=12 * _CONNECT_SECONDS)
        except TimeoutError:
            raise RulebaseError("The Dask cluster has no workers. Start some with: dask worker ADDRESS") from None
        self.n_threads = sum(client.nthreads().values())

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self.client.submit(function, *arguments, pure=False)

    def gather(self, futures: list[Future], activity: str) -> list[Any]:
        for done, _ in enumerate(distributed.as_completed(futures, loop=self.client.loop), 1):
            progress.report(activity, done / len(futures))
        return list(self.client.gather(futures))

    def read(self, sources: list[Any], recipe: Recipe) -> tuple[list[Future], list[_Summary]]:
        """All partitions are read at once. One that settles on another reading than the first is read again."""
        readings = [self.submit(_read, source, recipe) for source in sources]
        summaries = self.gather([self.submit(_summarize, each) for each in readings], "Reading")
        for i, source in enumerate(sources):
            if recipe.is_settled and (isinstance(summaries[i], InputError) or summaries[i].recipe != recipe):
                readings[i] = self.submit(_read, source, recipe)
                summaries[i] = self.submit(_summarize, readings[i]).result()
            if isinstance(summaries[i], InputError):
                raise summaries[i]
            recipe = summaries[i].recipe
        return readings, summaries

    def group(
        self, readings: list[Future], summaries: list[_Summary], labels: pl.Series, max_items: int | None, most: int
    ) -> list[Future]:
        """The rows to mine, in about `most` groups, and one more for transactions that span partitions."""
        known = [each.ids for each in summaries if each.ids is not None]
        ids = pl.concat(same_kind_of_id(known)) if known else pl.Series([])
        split_ids = ids.filter(ids.is_duplicated()).unique() if ids.n_unique() < len(ids) else None
        own = [self.submit(_rows, each, split_ids, False) for each in readings]
        ends = np.cumsum([each.n for each in summaries])
        cuts = np.searchsorted(ends, np.linspace(0, ends[-1], min(most, len(own)) + 1)[1:-1]) + 1
        bounds = range(len(own) + 1) if most >= len(own) else sorted({0, *cuts.tolist(), len(own)})
        groups = [self.submit(_coded, own[start:stop], labels, max_items, False) for start, stop in pairwise(bounds)]
        if split_ids is not None:
            split = [self.submit(_rows, each, split_ids, True) for each in readings]
            groups.append(self.submit(_coded, split, labels, max_items, True))
        return groups

    def mine(self, groups: list[Future], n_items: int, settings: Settings) -> tuple[int, int, Lattice | None]:
        """The number of rows, the count, and the lattice unless it or a partition's is too large."""
        sizes, limit = self.client.gather([self.submit(getattr, each, "n") for each in groups]), settings.max_size
        min_count = max(settings.threshold.count_for(sum(sizes)), 1)
        if settings.threshold.kind == "auto" and max(sizes):
            sample = self.submit(_automatic_count, groups[int(np.argmax(sizes))], n_items, limit).result()
            min_count = 1 + (sample - 1) * sum(sizes) // max(sizes)
        floors = [share_of(min_count, size, sum(sizes)) for size in sizes]
        mining = [self.submit(_mine, rows, n_items, floor, limit) for rows, floor in zip(groups, floors, strict=True)]
        parts = self.gather(mining, "Mining")

        def ask_rows(questions: list[tuple[Ragged, Ragged]]) -> list[tuple[Ints, Ragged]]:
            asking = [self.submit(_close, rows, n_items, *each) for rows, each in zip(groups, questions, strict=True)]
            return list(self.client.gather(asking))

        try:
            return (
                sum(sizes),
                min_count,
                None if None in parts else merge_lattices(parts, floors, min_count, ask_rows, limit),
            )
        except LimitExceededError:
            return sum(sizes), min_count, None


def _partitions(data: Any) -> list[Any] | None:
    """The partitions of a Dask collection or of files, or None for data that is here already."""
    if dask.is_dask_collection(data):
        return list(np.ravel(np.array(data.to_delayed(), object)))
    paths = expand_paths(data)
    return [path.absolute() for path in paths] if paths and STANDARD_INPUT not in paths else None


def _scattered(job: _Job, data: Snapshot) -> list[Future]:
    bounds = np.linspace(0, data.rows.n, job.n_threads + 1).astype(int)
    return [job.submit(concatenate, [data.rows.between(start, stop)]) for start, stop in pairwise(bounds)]


def _in_codes_of(data: Snapshot, lattice: Lattice, labels: pl.Series) -> Lattice:
    """Items of transactions that were left out have no code in the end, and the canonical order depends on codes."""
    if labels.equals(data.labels):
        return lattice
    lattice = lattice.recoded(codes_in(data.labels, labels))
    return canonical(lattice.counts, lattice.intents, lattice.generators, lattice.concept_of)


def _finished(data: Snapshot, min_count: int, lattice: Lattice | None) -> Snapshot:
    if lattice is None:
        notices.warning("A partition's lattice is too large at its share of the threshold. Mining all rows here.")
        return mined(data)
    if data.settings.threshold.kind == "auto":
        min_count, lattice = cut_to_automatic(lattice, min_count, data.settings.max_size)
        data = replace(data, settings=replace(data.settings, threshold=Threshold("auto", Fraction(min_count))))
    return replace(data, kept=lattice, floor=min_count)


def mine_on_cluster(
    client: Any, data: Any, recipe: Recipe, settings: Settings, unmined: Callable[[Transactions, Recipe], Snapshot]
) -> Snapshot:
    """`unmined` makes a model without a lattice from all transactions: it applies ids, re-runs and the window."""
    job, partitions = _Job(client), _partitions(data)
    try:
        if partitions is None:
            whole = unmined(*read(data, recipe))
        else:
            sources = [client.compute(each) if hasattr(each, "dask") else each for each in partitions]
            # A transaction's length is known only once its lines from all partitions are together.
            readings, summaries = job.read(sources, replace(recipe, max_items=None))
            recipe = replace(summaries[-1].recipe, max_items=recipe.max_items)
            labels, n_mined = all_labels([each.labels for each in summaries]), -1
            if settings.window is None and not recipe.is_context:
                count = settings.threshold.count_for(sum(each.n for each in summaries))
                groups = job.group(
                    readings, summaries, labels, recipe.max_items, max(job.n_threads, count // _LEAST_SHARE)
                )
                n_mined, min_count, lattice = job.mine(groups, len(labels), settings)
            batch = one_row_per_id(
                join([each for each, _ in job.gather(readings, "Fetching")]), unite=recipe.layout == "lines"
            )
            whole = unmined(without_large(batch, recipe.max_items), recipe)
            if whole.rows.n == n_mined:
                return _finished(whole, min_count, lattice and _in_codes_of(whole, lattice, labels))
        # Only here is it known which rows count: a window, or a file that came twice, has left some out.
        return _finished(whole, *job.mine(_scattered(job, whole), whole.n_items, whole.settings)[1:])
    except distributed.KilledWorker:
        raise RulebaseError("Workers died again and again on one partition. Use smaller partitions.") from None
