"""A forked child inherits Polars' pool but not its threads, and would wait for them for ever."""

import os
from contextlib import suppress
from pathlib import Path

from rulebase._core.messages import RulebaseError

_polars_ran = _is_stranded = False


def _note_polars() -> None:
    """Importing Polars does no harm; its pool starts at the first query. Only Linux forks by default."""
    global _polars_ran
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            _polars_ran |= name.read_bytes() == b"polars-0\n"


def _note_fork() -> None:
    global _is_stranded
    _is_stranded = _polars_ran


def refuse_in_forked_child() -> None:
    if _is_stranded:
        raise RulebaseError(
            "This process was forked after Polars had started its threads, so Polars would hang in it. "
            'Start worker processes with spawn: multiprocessing.get_context("spawn").'
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_note_polars, after_in_child=_note_fork)
