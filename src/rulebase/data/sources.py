"""When the rows of two files without ids are the same transactions. `identity.py` says it for rows with ids.

A file is a *version* of an earlier one if it has the same content, if the two agree on all lines that both have, or
if one holds all rows of the other in any order. Common baskets agree by luck, so the agreement must go beyond that.
Where it does not, or where the files overlap only in part, the user must say. What versions share counts once.
"""

import hashlib
import os
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, concatenate, offsets_of
from rulebase._core.sorting import group_by
from rulebase._core.table import distinct_sets
from rulebase.data.items import factorize
from rulebase.data.transactions import NO_ROWS, Transactions

# So many bytes reach past the header of any file.
_OPENING_BYTES = 1 << 16
# So many rows seldom open or end two files by luck. The few are for a file that was shorter than that.
_END_ROWS, _FEW_ROWS = 8, 3
# Agreement is evidence if luck explains it less often than this. It takes two rows that are unique in their file.
_LUCK = 0.01


class Source(NamedTuple):
    """A file of `n_rows` transactions.

    Its `clues` are hashes of its path, its first bytes, its first and last rows and its totals. A version shares some.
    """

    digest: str
    n_rows: int = 0
    clues: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: object, rows: Transactions) -> "Source":
        clues = []
        if isinstance(path, Path) and path.is_file():
            with path.open("rb") as file:
                clues += [os.fsencode(path.resolve()), file.read(_OPENING_BYTES)]
        if rows.ids is None:
            n, few, counts = min(rows.n, _END_ROWS), min(rows.n, _FEW_ROWS), rows.counter.item_counts
            clues += [digest_of(rows.between(*ends)).encode() for ends in ((0, few), (0, n), (rows.n - n, rows.n))]
            clues.append(counts[counts > 0].tobytes() + rows.counter.size_counts.tobytes())
        return cls(digest_of(rows), rows.n, tuple(hashlib.sha256(clue).hexdigest()[:12] for clue in clues))

    def followed_by(self, piece: "Source") -> "Source":
        """A file that is read in pieces, with one more. Its digest differs from that of the file when read whole."""
        digest = hashlib.sha256((self.digest + piece.digest).encode()).hexdigest()
        return Source(digest, self.n_rows + piece.n_rows, self.clues)

    @property
    def keys(self) -> tuple[str, ...]:
        return self.digest, *self.clues

    def n_opening(self, later: "Source", rows: Transactions) -> int:
        """If a later file's `rows` begin with all of this file, how many those are, and otherwise 0."""
        if self.digest == later.digest:
            return rows.n
        if not 0 < self.n_rows < rows.n or self.digest != digest_of(rows.between(0, self.n_rows)):
            return 0
        return self.n_rows if _strength(_kinds(rows)[0], np.arange(self.n_rows)) == Evidence.STRONG else 0


def digest_of(table: Transactions) -> str:
    """A fingerprint of the content, the same however a file was laid out or saved. Saved models hold these."""
    used = Transactions(table.labels, table.rows).without_unused()
    digest = hashlib.sha256(used.rows.offsets.astype("<i8", copy=False).data)
    digest.update(used.rows.values.astype("<i4", copy=False).data)
    # A guessed time is left out, so that a file is the same to a model that did not guess it.
    names = ("id",) if "time_guessed" in table.columns else ("id", "time")
    for column in (used.labels, *(table[name] for name in names if name in table.columns)):
        digest.update(b"\1" + column.to_physical().cast(pl.String).str.join("\0").item().encode())
    if table.is_weighted:
        digest.update(b"\2" + table.weights.astype("<i8").tobytes())
    return digest.hexdigest()


class Evidence(IntEnum):
    """For two files being versions of each other."""

    AGAINST, NONE, WEAK, STRONG = range(4)


class Overlap(NamedTuple):
    """How much of each row's weight the other table has too."""

    earlier: Ints
    later: Ints


class Likeness(NamedTuple):
    """How a later file compares with the rows that are left of an `earlier` one.

    `by_lines` is their overlap if they agree line by line. The earlier file `is_torn` if it ends in half a line, which
    the later one has whole.
    """

    earlier: Transactions
    evidence: Evidence
    by_lines: Overlap | None = None
    is_torn: bool = False

    def overlap(self, later: Transactions, left: Ints) -> Overlap:
        """`left` is the weight of each later row that no other version has claimed."""
        if self.by_lines is None:
            return equal_rows(self.earlier, later, left)
        claimed, earlier = np.minimum(self.by_lines.later, left), self.by_lines.earlier.copy()
        earlier[earlier > 0] = claimed[self.by_lines.later > 0]
        return Overlap(earlier, claimed)


def likeness(old: Source, earlier: Transactions, new: Source, later: Transactions) -> Likeness:
    """For two files, each with the rows that are left of it."""
    if not earlier.n:
        return Likeness(earlier, Evidence.NONE)
    is_copy = old.digest == new.digest
    found = _by_lines(earlier, later, is_copy)
    if is_copy:
        return found._replace(evidence=Evidence.STRONG) if found else Likeness(earlier, Evidence.STRONG)
    is_remnant = earlier.n < old.n_rows or later.n < new.n_rows
    return found or Likeness(earlier, _by_content(earlier, later, is_remnant))


def _kinds(one: Transactions, other: Transactions = NO_ROWS, columns: Sequence[str] = ("time", "weight")) -> list[Ints]:
    """For each row of both tables a number, which is equal where the items and these columns are."""
    kinds = distinct_sets(concatenate([one.rows, other.continuing(one.labels).rows]))[1].astype(np.int64)
    sides = [each for each in (one, other) if each.n]
    for name in columns:
        is_guessed = name == "time" and any(each["time_guessed"].any() for each in sides)
        if sides and not is_guessed and all(name in each.columns for each in sides):
            codes, values = factorize(pl.concat(each[name].to_physical() for each in sides))
            kinds = pl.Series(kinds * len(values) + codes).rank("dense").to_numpy().astype(np.int64) - 1
    return np.split(kinds, [one.n])


def _strength(kinds: Ints, agreeing: Ints) -> Evidence:
    """The evidence in another file having these rows: strong if rows drawn from this file would seldom equal them."""
    n_others_alike = np.bincount(kinds)[kinds[agreeing]] - 1
    chances = np.minimum(n_others_alike / len(kinds) + _LUCK, 1)
    return Evidence.STRONG if chances.prod() < _LUCK else Evidence.WEAK


def _by_lines(earlier: Transactions, later: Transactions, is_copy: bool) -> Likeness | None:
    """None unless the files agree on the lines that both have. A copy that was cut short may end in half a line."""
    if earlier["line"].has_nulls() or later["line"].has_nulls():
        return None
    lines = earlier["line"].to_numpy(), later["line"].to_numpy()
    _, old_rows, new_rows = np.intersect1d(*lines, assume_unique=True, return_indices=True)
    # A window may have taken some of the weight of a copy's rows.
    old_kinds, new_kinds = _kinds(earlier, later, ["time"] if is_copy else ["time", "weight"])
    agrees, is_torn = old_kinds[old_rows] == new_kinds[new_rows], False
    agreeing = new_rows[agrees]
    if not agrees[:-1].all():
        return None
    if not agrees.all():
        is_torn = _is_half_of(earlier, old_rows[-1], later, new_rows[-1])
        if is_torn:
            old_rows, new_rows = old_rows[:-1], new_rows[:-1]
        elif not _is_half_of(later, new_rows[-1], earlier, old_rows[-1]):
            return None
    overlap = Overlap(np.zeros(earlier.n, np.int64), np.zeros(later.n, np.int64))
    overlap.earlier[old_rows] = overlap.later[new_rows] = np.minimum(earlier.weights[old_rows], later.weights[new_rows])
    return Likeness(earlier, _strength(new_kinds, agreeing) if len(agreeing) else Evidence.NONE, overlap, is_torn)


def _is_half_of(torn: Transactions, row: int, whole: Transactions, whole_row: int) -> bool:
    """Whether a file's last row has only some of the other row's items, and perhaps the first letters of one more."""
    some = set(torn.labels.gather(torn.rows.at(row)).cast(pl.String))
    every = set(whole.labels.gather(whole.rows.at(whole_row)).cast(pl.String))
    if row < torn.n - 1 or some == every or len(stubs := some - every) > 1:
        return False
    return all(any(item.startswith(stub) for item in every - some) for stub in stubs)


def _by_content(earlier: Transactions, later: Transactions, is_remnant: bool) -> Evidence:
    """In any order. A remnant, such as the few new lines of a grown file, may be too short to show anything."""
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
    old_kinds, new_kinds = _kinds(earlier, later, columns)
    n_kinds = earlier.n + later.n
    common = np.minimum(np.bincount(old_kinds, earlier.weights, n_kinds), np.bincount(new_kinds, left, n_kinds))
    return Overlap(_dealt_out(common, old_kinds, earlier.weights), _dealt_out(common, new_kinds, left))


def _dealt_out(amounts: Ints, kinds: Ints, weights: Ints) -> Ints:
    """Each kind's amount goes to its rows in turn, and each row takes as much as its weight."""
    if not amounts.any():
        return np.zeros_like(weights)
    starts, members = group_by(kinds.astype(np.int32), len(amounts))
    sums, taken_before = offsets_of(weights[members]), np.empty_like(weights)
    taken_before[members] = sums[:-1] - sums[starts[kinds[members]]]
    return np.asarray(np.clip(amounts[kinds] - taken_before, 0, weights), np.int64)
