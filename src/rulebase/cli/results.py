"""What a command hands back, and how it reaches a file or standard output."""

import os
import re
import sys
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rulebase._core.messages import counted, notices
from rulebase.cli.options import ROWS_SHOWN
from rulebase.cli.targets import STANDARD_STREAM
from rulebase.render.terminal.layout import View, hint, printable, show

if TYPE_CHECKING:
    from polars import DataFrame

HOW_TO_GET_ALL = "--top N shows more, and --output FILE writes all."
# A line break between quotes belongs to a cell.
_CSV_RECORD = re.compile(r'((?:[^"\n]+|"[^"]*")*+)\n')


class Csv(NamedTuple):
    frame: "DataFrame"


class Exiting(NamedTuple):
    """A result that ends the command with a status of its own."""

    result: "Result"
    status: int


# Text is printed as it stands.
Result = View | Csv | str | Exiting


def exported(frame: "DataFrame", output: Path, noun: str, view: View | None = None) -> Result:
    """Write the frame. The view is what remains to be shown, unless the frame itself goes to standard output."""
    from rulebase.render.exports import export

    if output == STANDARD_STREAM:
        return Csv(frame)
    export(frame, output)
    notices.info("Wrote %s to %s.", counted(frame.height, noun), output)
    return view or []


def only_part(shown: int, total: int, noun: str) -> View:
    if shown >= total:
        return []
    return hint(f"{shown:,} of {counted(total, noun)}. {HOW_TO_GET_ALL}")


def only_the_best(shown: int, top: int | None, how_to_get_all: str = HOW_TO_GET_ALL) -> View:
    """For a list whose whole length is not known."""
    return [] if shown < (top or ROWS_SHOWN) else hint(f"Only the best {shown:,} are shown. {how_to_get_all}")


def _print_csv(frame: "DataFrame") -> None:
    """A pipe gets the exact bytes, and a terminal nothing that it would act on."""
    from rulebase.render.exports import write_csv

    if not sys.stdout.isatty():
        write_csv(frame, sys.stdout.buffer)
        return
    write_csv(frame, content := BytesIO())
    for record in _CSV_RECORD.findall(content.getvalue().decode()):
        sys.stdout.buffer.write(f"{printable(record)}\n".encode())


def deliver(result: Result) -> int:
    """Print the result, and give the exit status."""
    if isinstance(result, Exiting):
        deliver(result.result)
        return result.status
    try:
        if isinstance(result, Csv):
            _print_csv(result.frame)
        elif isinstance(result, str):
            print(result)
        else:
            show(result, sys.stdout)
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
    return 0
