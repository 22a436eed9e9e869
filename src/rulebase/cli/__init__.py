"""The `rulebase` command."""

import os
import sys

from rulebase.cli.interrupt import stopping_on_interrupt


def main() -> None:
    if (threads := os.environ.get("RULEBASE_THREADS", "")).isascii() and threads.isdecimal() and int(threads):
        os.environ.setdefault("POLARS_MAX_THREADS", threads)  # Polars reads this once, as it loads.
    with stopping_on_interrupt():
        # Imported here, so that Ctrl-C is handled from the start.
        from rulebase.cli.app import run

        status = run(sys.argv[1:])
    sys.exit(status)
