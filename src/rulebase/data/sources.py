"""When the rows of two files without ids are the same transactions. `identity.py` says it for rows with ids.

A file is a *version* of an earlier one if it has the same content, if the two agree on all lines that both have, or
if one holds all rows of the other in any order. Common baskets agree by luck, so the agreement must go beyond that.
Where it does not, or where the files overlap only in part, the user must say. What versions share counts once.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, offsets_of
from rulebase._core.errors import InputError
from rulebase._core.sorting import group_by
from rulebase._core.spelling import spelt
from rulebase._core.table import common_numbers
from rulebase.data.identity import DIFFERENT, SAME
from rulebase.data.items import factorize
from rulebase.data.transactions import NO_ROWS, Transactions

# So many bytes reach past the header of any file.
_OPENING_BYTES = 1 << 16
# So many rows seldom open or end two files by luck. The few are for a file that was shorter than that.
_END_ROWS, _FEW_ROWS = 8, 3
# Agreement is evidence if luck explains it less often than this. A row that is unique in its file is just enough.
_LUCK = 0.01


class Source(NamedTuple):
    """A file of `n_rows` transactions.

    Its `clues` are hashes of its path, its first bytes, its first and last rows and its totals. A version shares some.
    """

    digest: str
    n_rows: int = 0
    clues: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: Path, rows: Transactions) -> "Source":
        clues = []
        if path.is_file():
            with path.open("rb") as file:
                clues += [os.fsencode(path.resolve()), file.read(_OPENING_BYTES)]
        if rows.ids is None:
            counts = rows.counter.item_counts
            n, few = min(rows.n, _END_ROWS), min(rows.n, _FEW_ROWS)
            clues += [digest_of(rows.between(*ends)).encode() for ends in ((0, few), (0, n), (rows.n - n, rows.n))]
            clues.append(counts[counts > 0].tobytes() + rows.counter.size_counts.tobytes())
        return cls(digest_of(rows), rows.n, tuple(hashlib.sha256(clue).hexdigest()[:12] for clue in clues))

    @property
    def keys(self) -> tuple[str, ...]:
        return self.digest, *self.clues

    def n_opening(self, later: "Source", rows: Transactions) -> int:
        """How many of a later file's first `rows` are exactly this file: all of it, or none."""
        if self.digest == later.digest:
            return rows.n
        is_start = 0 < self.n_rows < rows.n and self.digest == digest_of(rows.between(0, self.n_rows))
        return self.n_rows if is_start and _strength(_kinds(rows)[0], np.arange(self.n_rows)) == Evidence.STRONG else 0


def digest_of(table: Transactions) -> str:
    """A fingerprint of the content, the same however a file was laid out or saved. Saved models hold these."""
    used = table.without_unused()
    digest = hashlib.sha256(used.rows.offsets.astype("<i8", copy=False).data)
    digest.update(used.rows.values.astype("<i4", copy=False).data)
    for column in (used.labels, *(table[name] for name in ("id", "time") if name in table.columns)):
        digest.update(b"\1" + column.to_physical().cast(pl.String).str.join("\0").item().encode())
    if table.is_weighted:
        digest.update(b"\2" + table.weights.astype("<i8").tobytes())
    return digest.hexdigest()


class Evidence(IntEnum):
    """For two files being versions of each other."""

    AGAINST, NONE, WEAK, STRONG = range(4)


class Overlap(NamedTuple):
    """How much of each row's weight the other table has too. `torn` is an earlier row that the later file has whole."""

    earlier: Ints
    later: Ints
    torn: int | None = None


class Shared(NamedTuple):
    """How much of each of a file's rows was there before, and each earlier version's rows and overlap, by number."""

    known: Ints
    overlaps: dict[int, tuple[Transactions, Overlap]]


class Register:
    """Finds the earlier versions of a file among those that were entered."""

    def __init__(self, sources: Sequence[Source], answer: str | None) -> None:
        self._sources, self._answer = sources, answer
        self._numbers: dict[str, list[int]] = {}

    def enter(self, numbers: Iterable[int]) -> None:
        for number in sorted(numbers):
            for key in self._sources[number].keys:
                self._numbers.setdefault(key, []).append(number)

    def latest_like(self, source: Source) -> set[int]:
        """For each key of a file, the latest file that has it."""
        return {self._numbers[key][-1] for key in source.keys if key in self._numbers}

    def has_copy(self, source: Source) -> bool:
        return source.digest in self._numbers

    def close_to(self, source: Source) -> list[int]:
        """The files that share more than one key with it, and so more than a path that is reused."""
        n_shared = Counter(number for key in set(source.keys) for number in set(self._numbers.get(key, ())))
        return [number for number, n in n_shared.items() if n > 1]

    def last_related(self, source: Source) -> int:
        """The latest file to which a chain of shared keys leads."""
        keys, related = set(source.keys), set[int]()
        while found := {number for key in keys for number in self._numbers.get(key, ())} - related:
            keys, related = {key for number in found for key in self._sources[number].keys}, related | found
        return max(related)

    def shared(self, source: Source, rows: Transactions, name: str, rows_of: Callable[[int], Transactions]) -> Shared:
        """`rows_of` gives what is left of an earlier file.

        A version's own keys lead on to its earlier ones. Each key leads back only as far as the files are versions, so
        a path that is reused costs one comparison.
        """
        versions, evidence = dict[int, tuple[Transactions, Overlap | None]](), dict[int, Evidence]()
        for key in (keys := list(source.keys)):
            for number in reversed(self._numbers.get(key, ())):
                if number not in evidence:
                    earlier = rows_of(number)
                    by_lines, evidence[number] = _compared(self._sources[number], earlier, source, rows)
                    if evidence[number]:
                        versions[number] = earlier, by_lines
                        keys += [each for each in self._sources[number].keys if each not in keys]
                if not evidence[number]:
                    break
        best = max(evidence.values(), default=Evidence.NONE)
        if best == Evidence.WEAK and self._answer is None:
            raise InputError(
                f"{name} has no ids, and may repeat transactions of an earlier file. If those count once, pass "
                f"{spelt('repeats', SAME)}. If they only look alike, pass {spelt('repeats', DIFFERENT)}."
            )
        is_version = best == Evidence.STRONG or (best == Evidence.WEAK and self._answer == SAME)
        return _shared_with(versions if is_version else {}, rows)


def _shared_with(versions: Mapping[int, tuple[Transactions, Overlap | None]], rows: Transactions) -> Shared:
    """Versions that agree by lines take theirs first. The others, which are in another order, share out the rest."""
    left, overlaps = rows.weights, {}
    for number, (earlier, by_lines) in sorted(versions.items(), key=lambda version: version[1][1] is None):
        overlap = by_lines or equal_rows(earlier, rows, left)
        if by_lines:
            # Two copies of a file have the same lines, and a line stands for just one of them.
            taken = np.minimum(overlap.later, left)
            overlap.earlier[overlap.earlier > 0] = taken[overlap.later > 0]
            overlap = overlap._replace(later=taken)
        overlaps[number], left = (earlier, overlap), left - overlap.later
    return Shared(rows.weights - left, overlaps)


def _compared(old: Source, earlier: Transactions, new: Source, later: Transactions) -> tuple[Overlap | None, Evidence]:
    """For two files and their rows. The overlap is None unless they agree by lines."""
    if not earlier.n:
        return None, Evidence.NONE
    is_copy, has_lines = old.digest == new.digest, not (earlier["line"].has_nulls() or later["line"].has_nulls())
    found = _by_lines(earlier, later, is_copy) if has_lines else None
    if is_copy:
        return found and found[0], Evidence.STRONG
    return found or (None, _by_content(earlier, later, is_remnant=earlier.n < old.n_rows or later.n < new.n_rows))


def _kinds(one: Transactions, other: Transactions = NO_ROWS, columns: Sequence[str] = ("time", "weight")) -> list[Ints]:
    """For each row of both tables a number, which is equal where the items and these columns are."""
    kinds = np.concatenate(common_numbers(one.rows, other.continuing(one.labels).rows)).astype(np.int64)
    sides = [each for each in (one, other) if each.n]
    for name in columns:
        if sides and all(name in each.columns for each in sides):
            codes, values = factorize(pl.concat(each[name].to_physical() for each in sides))
            kinds = pl.Series(kinds * len(values) + codes).rank("dense").to_numpy().astype(np.int64) - 1
    return np.split(kinds, [one.n])


def _strength(kinds: Ints, positions: Ints) -> Evidence:
    """That of another file having these rows of a file, by how often rows that are drawn from it would equal them."""
    chances = (np.bincount(kinds)[kinds[positions]] - 1) / len(kinds) + _LUCK
    return Evidence.STRONG if chances.clip(0, 1).prod() <= _LUCK else Evidence.WEAK


def _by_lines(earlier: Transactions, later: Transactions, is_copy: bool) -> tuple[Overlap, Evidence] | None:
    """None unless the files agree on the lines that both have. A copy that was cut short may end in half a line."""
    _, own, other = np.intersect1d(earlier["line"].to_numpy(), later["line"].to_numpy(), True, return_indices=True)
    old_kinds, new_kinds = _kinds(earlier, later, columns=("time",) if is_copy else ("time", "weight"))
    agreeing = other[old_kinds[own] == new_kinds[other]]
    overlap = Overlap(np.zeros(earlier.n, np.int64), np.zeros(later.n, np.int64))
    if len(agreeing) < len(other):
        if not np.array_equal(agreeing, other[:-1]):
            return None
        old, new = _items_at(earlier, own[-1]), _items_at(later, other[-1])
        if own[-1] == earlier.n - 1 and _is_start_of(old, new):
            overlap, own, other = overlap._replace(torn=earlier.n - 1), own[:-1], agreeing
        elif not (other[-1] == later.n - 1 and _is_start_of(new, old)):
            return None
    overlap.earlier[own] = overlap.later[other] = np.minimum(earlier.weights[own], later.weights[other])
    return overlap, _strength(new_kinds, agreeing) if len(agreeing) else Evidence.NONE


def _items_at(table: Transactions, row: int) -> set[str]:
    return set(table.labels.gather(table.rows.at(row)).cast(pl.String))


def _is_start_of(torn: set[str], whole: set[str]) -> bool:
    odd = torn - whole
    return torn != whole and len(odd) <= 1 and all(any(item.startswith(each) for item in whole - torn) for each in odd)


def _by_content(earlier: Transactions, later: Transactions, is_remnant: bool) -> Evidence:
    """A remnant, such as the few new lines of a grown file, may be too short to show anything."""
    old_kinds, new_kinds = _kinds(earlier, later)
    old, new = (np.bincount(kinds, minlength=earlier.n + later.n) for kinds in (old_kinds, new_kinds))
    if (old == new).all():
        return _strength(new_kinds, np.unique(new_kinds, return_index=True)[1])
    # Whatever its share, a row of one file occurs exactly once in an unrelated one with a chance of at most 1/e.
    n_unique, n_shared = min((old == 1).sum(), (new == 1).sum()), ((old == 1) & (new == 1)).sum()
    is_within = (old <= new).all() or (new <= old).all()
    if n_shared > n_unique / np.e + 2 * np.sqrt(n_unique):  # That is four standard deviations.
        return Evidence.STRONG if is_within else Evidence.WEAK
    if is_within and n_shared == n_unique > 2:
        return Evidence.WEAK
    return Evidence.NONE if is_within and is_remnant else Evidence.AGAINST


def equal_rows(earlier: Transactions, later: Transactions, left: Ints, columns: Sequence[str] = ("time",)) -> Overlap:
    """The rows that agree in their items and these columns, each as often as both tables have it, the first ones first.

    `left` stands in place of the later table's weights.
    """
    sides = list(zip(_kinds(earlier, later, columns=columns), (earlier.weights, left), strict=True))
    common = np.minimum(*(np.bincount(kinds, weights, earlier.n + later.n) for kinds, weights in sides))

    def share_of(kinds: Ints, weights: Ints) -> Ints:
        starts, members = group_by(kinds.astype(np.int32), len(common))
        sums, ahead = offsets_of(weights[members]), np.empty_like(weights)
        ahead[members] = sums[:-1] - sums[starts[kinds[members]]]
        return np.asarray(np.clip(common[kinds] - ahead, 0, weights), np.int64)

    return Overlap(share_of(*sides[0]), share_of(*sides[1]))
