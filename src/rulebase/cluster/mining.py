"""Mining on a Dask cluster, whose workers take the steps that one machine would take.

With a folder, the workers read the pieces, write them as parts and mine those, so that only lattices and counts
reach the caller. A model in one file holds its rows, so for that they come to the caller too.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulebase._core.messages import TooLargeError
from rulebase.cluster.workers import SharedFolder, Workers
from rulebase.readers import Plan, expand_paths
from rulebase.readers.paths import STANDARD_INPUT
from rulebase.state.history import MemoryPart, PartStore
from rulebase.state.intake import Pieces, pieces_of
from rulebase.state.routes import mined
from rulebase.state.snapshot import Snapshot
from rulebase.state.storage.parts import PART_CELLS, in_even_runs


def mine_on_cluster(
    client: Any, data: Any, plan: Plan, store: PartStore, take_in: Callable[[Pieces, PartStore], Snapshot]
) -> Snapshot:
    workers = Workers(client)
    with workers.reachable():
        if store.folder:
            return mined(take_in(_pieces(workers, data, plan), SharedFolder(store.folder, workers)))
        snapshot = take_in(_pieces(workers, data), store)
        history = snapshot.history
        n_runs = workers.n_workers * (1 + len(history.whole.rows.values) // (workers.n_workers * PART_CELLS))
        scattered = replace(history, parts=tuple(map(MemoryPart, in_even_runs(history.whole, n_runs))), store=workers)
        with suppress(TooLargeError):
            return replace(mined(replace(snapshot, history=scattered)), history=history)
    # A group can be too large at its share of the threshold where all rows are not, and those are at hand.
    return mined(snapshot)


def _pieces(workers: Workers, data: Any, plan: Plan | None = None) -> Pieces:
    """The workers read several files, or the partitions of a Dask collection. One source is read here, in pieces."""
    if hasattr(data, "to_delayed"):
        # An array's chunks must hold whole rows.
        whole_rows = data.rechunk({1: -1}) if getattr(data, "numblocks", ())[1:] > (1,) else data
        partitions = workers.computed(list(np.ravel(np.array(whole_rows.to_delayed(), object))))
        return Pieces(_emptying(partitions), len(partitions), workers)
    origins = expand_paths(data) or []
    files = [each.absolute() for each in origins if isinstance(each, Path) and each != STANDARD_INPUT]
    if len(files) == len(origins) > 1:
        return pieces_of(files, at_least=workers.ahead)._replace(runner=workers)
    return pieces_of(data, plan)


def _emptying(futures: list[Any]) -> Iterator[Any]:
    """So the workers can let go of a partition as soon as it is read."""
    while futures:
        yield futures.pop(0)
