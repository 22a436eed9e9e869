"""Clocks, the peer, and tables."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from statistics import geometric_mean
from unittest import mock

COMMAND = [sys.executable, "-m", "rulebase"]


def once(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = job()  # Held until the clock is read, so that nobody pays for freeing it.
    seconds = time.perf_counter() - start
    del result
    return seconds


def best(job: Callable[[], object], repeats: int = 3) -> float:
    """The input lists are frozen out of garbage collection, which would slow a peer that makes many objects."""
    gc.collect()
    gc.freeze()
    try:
        return min(once(job) for _ in range(repeats))
    finally:
        gc.unfreeze()


def again_if_short(timed: Callable[[], float]) -> float:
    """A second run is only worth its time where noise and a cold start would show."""
    return first if (first := timed()) > 3 else min(first, timed())


def pyfim(rows: list[list[str]], min_count: int, target: str) -> float:
    """The better of its two algorithms. `target` is "c" for closed sets and "g" for generators."""
    import fim

    return min(best(partial(mine, rows, target=target, supp=-min_count), 2) for mine in (fim.fpgrowth, fim.eclat))


def pyfim_both(rows: list[list[str]], min_count: int) -> float:
    return pyfim(rows, min_count, "c") + pyfim(rows, min_count, "g")


@contextmanager
def one_thread() -> Iterator[None]:
    with mock.patch.dict(os.environ, RULEBASE_THREADS="1"):
        yield


# A child's peak memory starts at its parent's, so a small process in between starts it and reports.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024), status)
"""


def process(*command: object, refused: bool = False) -> tuple[float, float]:
    """The seconds and peak megabytes of a process, which succeeds unless it is to be `refused` by the size guard."""
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True, check=True
    )
    seconds, megabytes, status = map(float, done.stdout.split())
    if bool(status) != refused or (refused and "--min-count" not in done.stderr):
        raise RuntimeError(f"{command} ended with status {status}: {done.stderr[-2000:]}")
    return seconds, megabytes


def python(code: str, *arguments: object) -> tuple[float, float]:
    return process(sys.executable, "-c", code, *arguments)


def _cell(value: object, heading: str) -> str:
    if isinstance(value, float):
        return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + ("×" if heading.startswith("×") else "")
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


def table(headings: list[str], rows: Iterable[list], mean: bool = True) -> None:
    """Print rows as they come, in Markdown. Columns headed with × are ratios, and get a geometric mean."""

    def show(cells: list) -> None:
        print("|", " | ".join(map(_cell, cells, headings)), "|", flush=True)

    show([heading.removeprefix("×") for heading in headings])
    print("|---" * len(headings) + "|")
    seen = []
    for row in rows:
        show(row)
        seen.append(row)
    ratios = [heading.startswith("×") for heading in headings]
    if mean and len(seen) > 1 and any(ratios):
        columns = zip(zip(*seen, strict=True), ratios, strict=True)
        means = [geometric_mean(column) if ratio and None not in column else None for column, ratio in columns]
        show(["geometric mean", *means[1:]])
    print()
