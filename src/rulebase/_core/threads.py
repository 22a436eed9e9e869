"""Run kernels on all cores, in steps short enough for Ctrl-C."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import TypeVar

from rulebase._core import progress
from rulebase._core.arrays import Ints
from rulebase._core.messages import InputError

_Result = TypeVar("_Result")
_chosen: ContextVar[int] = ContextVar("threads", default=0)


def n_threads() -> int:
    setting = str(_chosen.get() or os.environ.get("RULEBASE_THREADS", ""))
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"RULEBASE_THREADS must be a whole number from 1 up, not {setting!r}.")
    return int(setting)


@contextmanager
def single_thread() -> Iterator[None]:
    """For work inside someone else's pool."""
    token = _chosen.set(1)
    try:
        yield
    finally:
        _chosen.reset(token)


@cache
def _pool(_process: int, size: int) -> ThreadPoolExecutor:
    """Starting threads anew would cost a small job a twentieth of its time. A forked child needs its own."""
    return ThreadPoolExecutor(size, "rulebase")


def run_together(workers: Sequence[Iterator[None]]) -> None:
    """Exhaust each iterator on a thread of its own. An error in one stops all at their next step."""
    failed = threading.Event()

    def exhaust(worker: Iterator[None]) -> None:
        try:
            with single_thread():
                for _ in worker:
                    if failed.is_set():
                        return
        except BaseException:
            failed.set()
            raise

    others = []
    try:
        for worker in workers[1:]:
            others.append(_pool(os.getpid(), n_threads()).submit(exhaust, worker))
        exhaust(workers[0])
        for other in others:
            other.result()
    finally:
        failed.set()
        wait(others)


def in_even_pieces(work: Callable[[int, int], _Result], offsets: Ints, piece: int, activity: str = "") -> list[_Result]:
    """`in_pieces` over the lists with these offsets, in pieces of about so many values."""

    def on_lists(start: int, stop: int) -> _Result:
        first, end = offsets.searchsorted([start, stop]).tolist()
        return work(first, end if stop < offsets[-1] else len(offsets) - 1)

    return in_pieces(on_lists, int(offsets[-1]), piece, activity)


def in_pieces(work: Callable[[int, int], _Result], n: int, piece: int, activity: str = "") -> list[_Result]:
    """`work(start, stop)` for each piece of `range(n)`, on all cores. There is always at least one piece."""
    if n <= piece:
        return [work(0, n)]
    n_workers = min(n_threads(), -(-n // piece))
    # Equal pieces, and equally many for each thread.
    n_pieces = min(n, n_workers * -(-n // (piece * n_workers)))
    bounds = list(pairwise(n * i // n_pieces for i in range(n_pieces + 1)))
    pending = iter(bounds)
    results: dict[int, _Result] = {}

    def worker() -> Iterator[None]:
        for start, stop in pending:
            results[start] = work(start, stop)
            if activity:
                progress.report(activity, len(results) / len(bounds))
            yield

    run_together([worker() for _ in range(n_workers)])
    return [results[start] for start, _ in bounds]
