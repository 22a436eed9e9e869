"""The rows of each node on the search's path, as words of bits, and the counts of items among them."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Records, Words
from rulebase._core.intrinsics import bits_of, member, popcount
from rulebase._core.itemsets import ZERO
from rulebase._core.jit import inline, step
from rulebase._engine.mining.projection import Projection, weight_of

# Up to this many words, a vectorised loop is no quicker than a plain one.
_FEW_WORDS = 15
LEVEL = np.dtype([(name, "i8") for name in ("node", "column", "count", "next_child", "n_words", "generator")])


class Path(NamedTuple):
    """The nodes from the root to the one in hand, one a level."""

    levels: Records
    subsets: Codes  # [depth, j]: the node of this generator less its j-th item after the root
    words: Words  # [depth, i]: the words of the extent, mostly those that are not zero
    word_at: Codes  # [depth, i]: where each stands in a column
    closed_by: Codes  # [depth, local item]: the generator, plus 1, whose closure last held the item
    doubtful: Codes  # room for one closure


@inline
def narrow_extent(path: Path, depth: int, column: Words) -> None:
    """An extent keeps all its words while half are in use, as loops over whole columns are vectorised."""
    words, word_at, n_above = path.words[depth], path.word_at[depth], path.levels[depth - 1]["n_words"]
    above, above_at, size = path.words[depth - 1], path.word_at[depth - 1], 0
    if n_above == len(column) > _FEW_WORDS:
        for i in range(n_above):
            words[i], word_at[i] = above[i] & column[i], i
            size += above[i] & column[i] != ZERO
        size = n_above if 2 * size > n_above else 0
    for i in range(0 if size else n_above):
        word = above[i] & column[np.uint32(above_at[i])]
        words[np.uint32(size)], word_at[np.uint32(size)] = word, above_at[i]
        size += word != ZERO
    path.levels[depth]["n_words"] = size


@inline
def tally_rows(projection: Projection, path: Path, depth: int, column: int, tally: Codes) -> None:
    """Count the later extensions in the node's rows. Other items gather counts that nobody reads."""
    later = tally[column + 1 : projection.shape[0]["n_extensions"] + 1]
    for i in range(len(later)):
        later[i] = 0
    for i in range(path.levels[depth]["n_words"]):
        for position in bits_of(path.words[depth, i]):
            row = 64 * path.word_at[depth, i] + position
            weight = weight_of(projection, row)
            for other in member(projection.rows, row):
                tally[np.uint32(other)] += weight


@inline
def count_by_bits(path: Path, depth: int, column: Words) -> int:
    words, word_at, count = path.words[depth], path.word_at[depth], 0
    if path.levels[depth]["n_words"] == len(column) > _FEW_WORDS:
        for i in range(len(column)):
            count += popcount(words[i] & column[i])
    else:
        for i in range(path.levels[depth]["n_words"]):
            count += popcount(words[i] & column[np.uint32(word_at[i])])
    return count


@step
def surplus_of(projection: Projection, path: Path, depth: int, column: Words) -> int:
    """What the weights add to `count_by_bits`."""
    words, word_at, surplus = path.words[depth], path.word_at[depth], 0
    for plane in range(projection.shape[0]["n_planes"]):
        marks, end = projection.planes[plane], projection.plane_ends[plane]
        for i in range(path.levels[depth]["n_words"]):
            at = np.uint32(word_at[i])
            if at >= end:
                break
            surplus += popcount(words[i] & column[at] & marks[at]) << plane
    return surplus
