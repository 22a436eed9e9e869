"""Numbering pieces of text, several times faster than a dict or Polars does."""

import numpy as np
from numpy.typing import NDArray

from rulebase._engine.jit import kernel
from rulebase._engine.table import SetTable, has_room, intern, key_of, new_table, with_room
from rulebase.arrays import Codes, Ragged

Bytes = NDArray[np.uint8]
_PRIME = np.uint64(0x100000001B3)


@kernel
def _number_tokens(text: Bytes, table: SetTable, numbers: Codes, done: int, start: int) -> tuple[int, int, int]:
    """Returns how many tokens are done, where the next starts, and how long it is if there was no room for it."""
    while done < len(numbers) and start < len(text):
        stop, hashed = start, np.uint64(0)
        while text[np.uint64(stop)]:
            hashed = hashed * _PRIME + np.uint64(text[np.uint64(stop)])
            stop += 1
        if not has_room(table.sets, table.size[0], 1, stop - start):
            return done, start, stop - start + 1
        numbers[done] = intern(table, text[start:stop], key_of(hashed))
        done, start = done + 1, stop + 1
    return done, start, 0


def number_tokens(text: bytes, n_tokens: int) -> tuple[Codes, Ragged] | None:
    """A number for each of the tokens, which each end in a zero byte, and the bytes of each number.

    None if the text has another number of them, as it does when one holds a zero byte itself.
    """
    if not text.endswith(b"\0"):
        return None
    cells, numbers = np.frombuffer(text, np.uint8), np.empty(n_tokens, np.int32)
    table, done, start, lacking = new_table(), 0, 0, 1
    table = table._replace(sets=Ragged(table.sets.offsets, np.zeros(0, np.uint8)))  # type: ignore[arg-type]
    while lacking:
        table = with_room(table, 1000 + 2 * int(table.size[0]), 16_000 + lacking)
        done, start, lacking = _number_tokens(cells, table, numbers, done, start)
    return (numbers, table.contents) if (done, start) == (n_tokens, len(text)) else None
