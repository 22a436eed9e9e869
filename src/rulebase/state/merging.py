"""Joining models into the model of all their transactions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged, concatenate, offsets_of
from rulebase._core.errors import InputError, LimitExceededError, unknown
from rulebase._core.itemsets import take
from rulebase._core.threads import in_pieces
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.mining.merge import merge_lattices
from rulebase._engine.mining.mine import mine_lattice
from rulebase.data.items import codes_in
from rulebase.data.thresholds import Threshold
from rulebase.data.transactions import Transactions, all_labels
from rulebase.state.edits import first_of_each_id, inside_window
from rulebase.state.ledger import next_id_after, stacked
from rulebase.state.snapshot import Settings, Snapshot, tidy_labels
from rulebase.state.updates import mined

METHODS = ("auto", "lattices", "rows")
# Merging beats mining again if the rows hold this many items for each concept or generator of the parts.
_CELLS_PER_SET = 8


def _shared_threshold(parts: Sequence[Settings]) -> Threshold:
    thresholds = [part.threshold for part in parts]
    if all(threshold.kind == "auto" for threshold in thresholds):
        return max(thresholds, key=lambda threshold: threshold.value)
    if len(set(thresholds)) > 1:
        raise InputError(
            f"The models have different thresholds ({'; '.join(dict.fromkeys(map(str, thresholds)))}). "
            "Give the merged one with --min-count or --min-support (min_count= or min_support= in Python)."
        )
    return thresholds[0]


def _merged_settings(parts: Sequence[Settings], threshold: Threshold | None, max_size: int | None) -> Settings:
    """A window is kept if all parts share it. Reading options are those of the first part that has any."""
    return Settings(
        threshold or _shared_threshold(parts),
        parts[0].window if len({part.window for part in parts}) == 1 else None,
        max_size or max(part.max_size for part in parts),
        next((part.recipe for part in parts if part.recipe.layout), parts[0].recipe),
        {label: name for part in reversed(parts) for label, name in part.names.items()},
        frozenset().union(*(part.declared for part in parts)),
        tuple(digest for part in parts for digest in part.digests),
    )


def _merged_ledger(parts: Sequence[Snapshot], data: Transactions) -> tuple[pl.DataFrame, Flags, int]:
    """All entries with default ids renumbered, which of them are no repeats, and the next default id."""
    starts = offsets_of(np.array([len(part.settings.digests) for part in parts]))
    ledger = stacked([part.ledger.with_columns(pl.col("source") + int(starts[i])) for i, part in enumerate(parts)])
    given, distinct = np.flatnonzero(ledger["given"].to_numpy()), np.ones(ledger.height, np.bool_)
    ids = ledger["id"][given]
    if ids.n_unique() < len(ids):
        distinct[given] = first_of_each_id(data.take(given), ids)
    first = next_id_after(0, ids)
    numbers = ((~pl.col("given")).cum_sum().cast(pl.Int64) + (first - 1)).cast(ids.dtype)
    ledger = ledger.with_columns(id=pl.when("given").then("id").otherwise(numbers))
    return ledger, distinct, first + ledger.height - len(given)


def share_out(min_count: int, sizes: Sequence[int], floors: Sequence[int] | None = None) -> list[int]:
    """Floors at which no frequent set is hidden in every part: less 1 each, they sum to below `min_count`.

    Parts that have `floors` keep those if that is enough, and else go down to their share by size.
    """
    if floors and sum(floors) - len(floors) < min_count:
        return list(floors)
    shares = [1 + (min_count - 1) * size // max(sum(sizes), 1) for size in sizes]
    return list(map(min, shares, floors)) if floors else shares


def _merge(parts: Sequence[Snapshot], rows: Sequence[Ragged], union: Snapshot, floors: Sequence[int]) -> Lattice:
    limit, lattices = union.settings.max_size, []
    for part, floor in zip(parts, floors, strict=True):
        lattice = part.kept if floor >= min(part.floor, part.rows.n + 1) else mine_lattice(part.counter, floor, limit)
        same_codes = part.labels.equals(union.labels)
        lattices.append(lattice if same_codes else lattice.recoded(codes_in(union.labels, part.labels)))

    def ask_rows(questions: list[tuple[Ragged, Ragged]]) -> list[tuple[Ints, Ragged]]:
        return in_pieces(lambda i, _: Rows(rows[i], union.n_items).close(*questions[i]), len(rows), 1)

    return merge_lattices(lattices, floors, max(union.min_count, 1), ask_rows, limit)


def merge_snapshots(
    parts: Sequence[Snapshot], threshold: Threshold | None, method: str, max_size: int | None
) -> Snapshot:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    settings = _merged_settings([part.settings for part in parts], threshold, max_size)
    labels = all_labels([part.labels for part in parts])
    rows = [Transactions(part.labels, part.rows).coded_by(labels) for part in parts]
    data = Transactions(labels, concatenate(rows))
    ledger, staying, next_id = _merged_ledger(parts, data)
    staying[staying] = inside_window(settings.window, ledger["time"].filter(staying))
    if not staying.all():
        # The parts' lattices count rows that the union lacks.
        labels, _, kept = tidy_labels(labels, take(data.rows, np.flatnonzero(staying)), settings.declared)
        return mined(Snapshot(settings, labels, kept, ledger.filter(staying), next_id))
    union = Snapshot(settings, labels, data.rows, ledger, next_id)
    held = [min(part.floor, part.rows.n + 1) for part in parts]
    floors = share_out(max(union.min_count, 1), [part.rows.n for part in parts], held)
    cheaper = floors == held and len(data.rows.values) > _CELLS_PER_SET * sum(part.kept.size for part in parts)
    if settings.threshold.kind != "auto" and (method == "lattices" or (method == "auto" and cheaper)):
        # A part can be too large at its lower floor where the union is not; mining the union then decides.
        with suppress(LimitExceededError):
            return replace(union, kept=_merge(parts, rows, union, floors), floor=max(union.min_count, 1))
    return mined(union)
