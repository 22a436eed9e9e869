"""Other people's programs, which have no package: the benchmark times whichever it is given.

`$RULEBASE_PROGRAMS/SUITE/` holds one executable for each. It is called with a file of transactions, the number of
items, and what the suite adds. The file has a line for each transaction, with item numbers from 0 in rising order.
The program prints the seconds that its work took and then its counts, or nothing if the case is not for it.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple


class Timed(NamedTuple):
    name: str
    seconds: float


def fastest(suite: str, rows: list[list[str]], counts: tuple[int, ...], *arguments: object) -> Timed | None:
    """The fastest of the suite's programs. Each must report these counts, or the first of them."""
    programs = sorted(Path(folder, suite).glob("*")) if (folder := os.environ.get("RULEBASE_PROGRAMS")) else []
    items = sorted({item for row in rows for item in row}, key=lambda item: (len(item), item))
    number_of, times = {item: number for number, item in enumerate(items)}, []
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "rows.dat")
        file.write_text("".join(" ".join(map(str, sorted(map(number_of.get, row)))) + "\n" for row in rows))
        for program in programs:
            command = map(str, [program, file, len(items), *arguments])
            if printed := subprocess.run([*command], stdout=subprocess.PIPE, text=True, check=True).stdout.split():
                theirs = tuple(map(int, printed[1:]))
                if not theirs or theirs != counts[: len(theirs)]:
                    raise RuntimeError(f"{program.name} counts {theirs} where rulebase counts {counts}.")
                times.append(Timed(program.name, float(printed[0])))
    return min(times, key=lambda timed: timed.seconds, default=None)


def against(peer: Timed | None, seconds: float) -> list:
    """The cells of a table: the peer, its time, and how many times faster rulebase was."""
    return [*peer, peer.seconds / seconds] if peer else [None] * 3
