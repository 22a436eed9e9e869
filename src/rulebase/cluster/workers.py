"""Running work on a Dask cluster as if it ran here: with the caller's spelling, notices and errors."""

import logging
import pkgutil
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from rulebase._core import progress
from rulebase._core.messages import (
    InputError,
    LimitExceededError,
    RulebaseError,
    for_command,
    is_for_command,
    notices,
    spelt,
)
from rulebase._core.threads import single_thread
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
from rulebase.state.history import MemoryPart, Part, PartStore
from rulebase.state.intake import Runner
from rulebase.state.partition_mining import lies_in_memory
from rulebase.state.storage import container
from rulebase.state.storage.parts import PartsFolder

try:
    import distributed
    from dask.sizeof import sizeof
except ImportError:
    raise RulebaseError("Mining on a cluster needs Dask. In rulebase's folder, run: pip install '.[dask]'") from None

Future = Any
_Result = TypeVar("_Result")
_CONNECT_SECONDS = 5
_START_SECONDS = 60
# Each worker has so many tasks at hand. That keeps it busy, and few results wait for the caller.
_TASKS_AHEAD = 3
# Dask redoes a lost task, but rows that were sent from here must be sent again. That is tried so many times.
_RESENDS = 3


@contextmanager
def cluster(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client of the scheduler at an address, or else of a local cluster of one-thread workers."""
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


@dataclass(frozen=True)
class _Reply:
    """An error is returned, since Dask would log a raised one with its traceback."""

    value: Any = None
    error: Exception | None = None
    warnings: Sequence[str] = ()

    def unpacked(self) -> Any:
        if self.error:
            raise self.error
        return self.value


# The scheduler moves a task to its data, and not the reverse, only if it knows how large the data is.
sizeof.register(_Reply, lambda reply: sizeof(reply.value))
sizeof.register(Transactions, lambda data: sizeof(data.rows))
sizeof.register(MemoryPart, lambda part: sizeof(part.read()))


def _unpacked(argument: Any) -> Any:
    return argument.unpacked() if isinstance(argument, _Reply) else argument


def _run(in_command: bool, work: Callable[..., Any], *arguments: Any) -> _Reply:
    thread, warnings = threading.get_ident(), list[str]()

    def is_another_tasks(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return record.thread != thread

    notices.addFilter(is_another_tasks)
    try:
        with for_command(in_command), single_thread():
            return _Reply(_unpacked(work)(*map(_unpacked, arguments)), warnings=warnings)
    except (RulebaseError, LimitExceededError) as error:
        return _Reply(error=error)
    finally:
        notices.removeFilter(is_another_tasks)


def _peek(reply: _Reply, view: Callable[[Any], Any]) -> _Reply:
    with single_thread():
        return reply if reply.error else replace(reply, value=view(reply.value))


def _itself(value: _Result) -> _Result:
    return value


class Workers(Runner, PartStore):
    """Also serves as the store of a history whose rows are in memory, for as long as it is mined."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client) or client.status != "running":
            raise InputError(f"{spelt('client')} needs a running dask.distributed.Client, not {client!r:.60}.")
        self.client = client
        with self.reachable():
            try:
                client.wait_for_workers(1, timeout=_START_SECONDS)
            except TimeoutError:
                raise RulebaseError("The Dask cluster has no workers. Start some with: dask worker ADDRESS") from None
            self._check_versions()
            self._n_workers = sum(client.nthreads().values())
        self.ahead = _TASKS_AHEAD * self._n_workers
        self._sent: WeakKeyDictionary[Part, Future] = WeakKeyDictionary()
        self._turns = count()

    @property
    def n_workers(self) -> int:
        return self._n_workers

    def _check_versions(self) -> None:
        """The question is a function of the standard library, since one of ours could not even arrive."""
        question, versions = (pkgutil.resolve_name, f"{container.__name__}:VERSION"), set()
        with suppress(ImportError, AttributeError):
            versions = {self.client.run_on_scheduler(*question), *self.client.run(*question).values()}
        if versions != {container.VERSION}:
            raise RulebaseError(
                "The Dask scheduler and all its workers need rulebase in this version. Install it there."
            )

    @contextmanager
    def reachable(self) -> Iterator[None]:
        """Dask has several errors for a scheduler that is gone, depending on when it notices, and one is plain."""
        try:
            yield
        except Exception as error:
            is_lost = isinstance(error, CancelledError | distributed.comm.CommClosedError)
            if not is_lost and self.client.status == "running":
                raise
            raise RulebaseError("The Dask scheduler has stopped or cannot be reached. Nothing was changed.") from None

    def submit(self, work: Any, *arguments: Any, first: bool = False) -> Future:
        """Futures among the arguments stand for their values. Tasks run in turn, unless `first`."""
        priority = 1 if first else -next(self._turns)
        return self.client.submit(_run, is_for_command(), work, *arguments, pure=False, priority=priority)

    def computed(self, sources: Sequence[Any]) -> list[Any]:
        """Futures in place of a collection's partitions. They come last, so that few wait in memory to be read."""
        return list(self.client.compute(list(sources), priority=-sys.maxsize, traverse=False))

    def peek(self, future: Future, view: Callable[[Any], Any]) -> Future:
        """A view of a value that stays where it is, with the notices of the task that made it."""
        return self.client.submit(_peek, future, view, pure=False, priority=1)

    def result(self, future: Future) -> Any:
        """A task's value or its error, and its notices."""
        try:
            reply = future.result()
        except distributed.KilledWorker:
            raise RulebaseError("Workers died again and again on one partition. Use smaller partitions.") from None
        for warning in reply.warnings:
            notices.warning("%s", warning)
        return reply.unpacked()

    def map(self, work: Callable[[Part], _Result], parts: Sequence[Part]) -> Iterator[_Result]:
        with self.reachable():
            shared, running = self.submit(_itself, work), deque[Future]()
            for done, part in enumerate(parts):
                ahead = parts[done + len(running) : done + self.ahead]
                running.extend(self.submit(shared, self._at_hand(each)) for each in ahead)
                progress.report("Going through the parts", done / len(parts))
                yield self._result_for(running.popleft(), shared, part)

    def _result_for(self, future: Future, work: Future, part: Part) -> Any:
        for _ in range(_RESENDS):
            with suppress(CancelledError):
                return self.result(future)
            self._sent.pop(part, None)
            future = self.submit(work, self._at_hand(part))
        raise RulebaseError("Workers were lost again and again. Nothing was changed.")

    def _at_hand(self, part: Part) -> Part | Future:
        """Rows in memory are scattered, since in a task they would pass through the scheduler each time."""
        if not lies_in_memory(part):
            return part
        if part not in self._sent:
            self._sent[part] = self.client.scatter([part], hash=False, timeout=_START_SECONDS)[0]
        return self._sent[part]


@dataclass(eq=False)
class SharedFolder(PartsFolder):
    """A folder that the workers see too. They go through its parts for as long as their client runs."""

    workers: Workers

    def __post_init__(self) -> None:
        self.claim()  # The workers' own claims end with their tasks, long before the model is saved.

    @property
    def n_workers(self) -> int:
        return self.workers.n_workers if self.workers.client.status == "running" else 1

    def map(self, work: Callable[[Part], _Result], parts: Sequence[Part]) -> Iterable[_Result]:
        return self.workers.map(work, parts) if self.workers.client.status == "running" else super().map(work, parts)
