"""The `rulebase` command."""

import gc
import os
import sys

from rulebase.cli.interrupt import stopping_on_interrupt

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def main() -> None:
    _prepare_process()
    with stopping_on_interrupt():
        # Imported here, so that Ctrl-C is handled from the start.
        from rulebase.cli.app import run

        status = run(None if sys.argv[1:] else ["--help"])
    gc.freeze()  # Spares the last collection, of objects that are about to go anyway.
    sys.exit(status)


def _prepare_process() -> None:
    # Importing Numba makes many objects and little garbage, and searching them slows a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if (threads := os.environ.get("RULEBASE_THREADS", "")).isascii() and threads.isdecimal() and int(threads):
        os.environ.setdefault("POLARS_MAX_THREADS", threads)  # Polars reads this once, as it loads.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # A job may start with a stream closed.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
