"""Run kernels on all cores, in steps short enough for Ctrl-C."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

from rulebase import progress
from rulebase.errors import InputError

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


def run_together(workers: Sequence[Iterator[None]]) -> None:
    """Exhaust each iterator on a thread of its own. An error in one stops all at their next step."""
    failed = threading.Event()

    def exhaust(worker: Iterator[None]) -> None:
        try:
            for _ in worker:
                if failed.is_set():
                    return
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(len(workers)) as pool:
        try:
            others = [pool.submit(exhaust, worker) for worker in workers[1:]]
            exhaust(workers[0])
            for other in others:
                other.result()
        finally:
            failed.set()


def in_pieces(work: Callable[[int, int], _Result], n: int, piece: int, activity: str = "") -> list[_Result]:
    """`work(start, stop)` for each piece of `range(n)`, on all cores. There is always at least one piece."""
    if n <= piece:
        return [work(0, n)]
    bounds = list(pairwise([*range(0, n, piece), n]))
    pending = iter(bounds)
    results: dict[int, _Result] = {}

    def worker() -> Iterator[None]:
        for start, stop in pending:
            results[start] = work(start, stop)
            if activity:
                progress.report(activity, len(results) / len(bounds))
            yield

    run_together([worker() for _ in range(min(n_threads(), len(bounds)))])
    return [results[start] for start, _ in bounds]
