"""Numbering pieces of text, several times faster than a dict or Polars does."""

import threading
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Ints, Ragged, Records, Words, concatenate
from rulebase._core.intrinsics import lowest_bit
from rulebase._core.itemsets import ONE, ZERO
from rulebase._core.jit import inline, kernel
from rulebase._core.table import SetTable, has_room, intern, key_of, new_table, with_room
from rulebase._core.threads import in_even_pieces

Bytes = NDArray[Any]
_ONES = np.uint64(0x0101010101010101)
_NEWLINE = ord("\n")
_RECENT = np.dtype([("word", "u8"), ("number", "i8")])


@inline
def _zero_bytes(word: np.uint64) -> np.uint64:
    """The top bit of the first zero byte is the lowest bit of the result."""
    return (word - _ONES) & ~word & (_ONES << np.uint64(7))


@kernel
def _number_tokens(
    text: Bytes, words: Words, recent: Records, table: SetTable, numbers: Codes, done: int, start: int
) -> tuple[int, int, int]:
    """Returns how many tokens are done, where the next starts, and how long it is if there was no room for it.

    `words[i]` is the eight bytes from `text[i]` on. A token shorter than that is its own key among the `recent`.
    """
    while done < len(numbers) and start < len(words) - 1:
        stop, hashed, word = start, ZERO, words[np.uint64(start)]
        while _zero_bytes(word) == ZERO:
            stop, hashed = stop + 8, key_of(hashed + word)
            word = words[stop]
        n_bits = lowest_bit(_zero_bytes(word)) - 7
        word &= (ONE << np.uint64(n_bits)) - ONE
        stop, hashed = stop + (n_bits >> 3), key_of(hashed + word)
        slot = recent[hashed & np.uint64(len(recent) - 1)]
        if stop - start >= 8 or slot["word"] != ~word:
            if not has_room(table.sets, table.size[0], 1, stop - start):
                return done, start, stop - start + 1
            slot["word"], slot["number"] = ~word if stop - start < 8 else ZERO, intern(table, text[start:stop], hashed)
        numbers[done] = slot["number"]
        done, start = done + 1, stop + 1
    return done, start, 0


class _Numberer:
    """One thread's table."""

    def __init__(self) -> None:
        table = new_table()
        self.table = table._replace(sets=Ragged(table.sets.offsets, np.zeros(0, np.uint8)))
        self.recent, self.pieces = np.zeros(1 << 14, _RECENT), list[Codes]()

    def number(self, text: bytes, numbers: Codes) -> bool:
        if not text.endswith(b"\0"):
            return not text and not len(numbers)
        cells, done, start, lacking = np.frombuffer(text + bytes(8), np.uint8), 0, 0, 1
        # One word more than needed: an array of one would count as contiguous, and be compiled for again.
        words = np.ndarray(len(text) + 1, "<u8", cells, strides=(1,))
        while lacking:
            done, start, lacking = _number_tokens(cells, words, self.recent, self.table, numbers, done, start)
            if lacking:
                self.table = with_room(self.table, 2000 + 2 * int(self.table.size[0]), 16_000 + lacking)
        self.pieces.append(numbers)
        return (done, start) == (len(numbers), len(text))


def number_tokens(text_of: Callable[[int, int], bytes], offsets: Ints) -> tuple[Codes, Ragged] | None:
    """A number for each token, and the bytes of each number, which may repeat.

    `text_of(start, stop)` gives the tokens of these rows, each ending in a zero byte. If that is not as many as
    `offsets` says, because a token holds a zero byte itself, the result is None.
    """
    numbers, numberers = np.empty(offsets[-1], np.int32), defaultdict[int, _Numberer](_Numberer)

    def piece(start: int, stop: int) -> bool:
        return numberers[threading.get_ident()].number(text_of(start, stop), numbers[offsets[start] : offsets[stop]])

    if not all(in_even_pieces(piece, offsets, 1 << 16)):
        return None
    texts = [numberer.table.contents for numberer in numberers.values()]
    for numberer, first in zip(numberers.values(), accumulate((each.n for each in texts), initial=0), strict=False):
        for own in numberer.pieces if first else ():
            own += first
    return numbers, concatenate(texts)


@kernel
def _count_tokens(text: Bytes, ended: Bytes, offsets: Ints, starts: Ints) -> None:
    """For each line, how many tokens and bytes come before it."""
    line = n_tokens = 0
    for i in range(len(text)):
        n_tokens += ended[i] == 0
        offsets[np.uint64(line + 1)], starts[np.uint64(line + 1)] = n_tokens, i + 1
        line += text[i] == _NEWLINE


def split_lines(text: bytes, separators: bytes) -> tuple[Ragged, Ragged]:
    """The numbers of each line's tokens, and the bytes of each number. `text` ends in a newline, and has no zero."""
    ended = text.translate(bytes.maketrans(separators + b"\n", bytes(len(separators) + 1)))
    offsets, starts = np.zeros((2, text.count(b"\n") + 1), np.int64)
    _count_tokens(np.frombuffer(text, np.uint8), np.frombuffer(ended, np.uint8), offsets, starts)
    numbered = number_tokens(lambda start, stop: ended[starts[start] : starts[stop]], offsets)
    assert numbered
    return Ragged(offsets, numbered[0]), numbered[1]
