"""Joining models into the model of all their transactions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from rulebase._core.arrays import ragged
from rulebase._core.errors import InputError, LimitExceededError, notices, unknown
from rulebase._core.spelling import spelt
from rulebase._engine import floor_with_slack
from rulebase.data.items import codes_in
from rulebase.data.spellings import spelt_like
from rulebase.data.thresholds import Threshold, Window, as_window
from rulebase.data.transactions import Transactions, all_labels
from rulebase.readers import check_alike
from rulebase.state import guard, routes
from rulebase.state.history import Block, Folder, History, joined
from rulebase.state.history.block import codes_among
from rulebase.state.planning import windows
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage.mining import Mined, merged, share_of
from rulebase.state.storage.parts import PART_CELLS
from rulebase.state.union import united

METHODS = ("auto", "lattices", "rows")
NO_WINDOW = "none"
# Merging beats mining again if the rows hold this many items for each concept or generator of the parts.
_CELLS_PER_SET = 8
# A batch of more than this share of all rows does not beat mining, so it is not worth an estimate.
_LARGEST_BATCH = 1 / 4


def merge_snapshots(
    models: Sequence[Snapshot],
    threshold: Threshold | None,
    method: str,
    max_size: int | None,
    window: Window | str | None = None,
    folder: Folder | None = None,
    again: bool = False,
) -> Snapshot:
    """None stands for what the models share, and for the folder of the first that has one."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    _check_spelling(models)
    parts = [model.settings for model in models]
    settings = Settings(
        threshold=threshold or _shared_threshold([part.threshold for part in parts]),
        window=_window([part.window for part in parts], window),
        max_size=max_size or max(part.max_size for part in parts),
        plan=check_alike([part.plan for part in parts], [model.labels for model in models]),
        declared=frozenset().union(*(part.declared for part in parts)),
    )
    folder = folder or next((model.history.folder for model in models if model.history.folder), None)
    union = _inside_window(united(models, settings, folder, again), models, is_wanted=window is not None)
    # Where rows were left out, the models' lattices count what the union lacks.
    if union.n == sum(model.n for model in models) and settings.threshold.kind != "auto" and method != "rows":
        # A model can be too large at a lower floor where the union is not; mining the union then decides.
        with suppress(LimitExceededError):
            if result := _from_lattices(models, union, at_any_cost=method == "lattices"):
                return result
    return routes.mined(union)


def _check_spelling(models: Sequence[Snapshot]) -> None:
    """An add would take `7.0` for the `7` that it knows. Two lattices cannot be joined that way."""
    known = models[0].labels
    for number, model in enumerate(models[1:], 2):
        respelt = spelt_like(Transactions(model.labels, ragged([])), known).labels
        # A model that has both spellings shows that they are two things.
        if (codes_among(model.labels, respelt) < 0).any():
            odd = model.labels.filter(codes_among(respelt, model.labels) < 0)
            raise InputError(
                f"Model {number} spells the item {odd[0]!r} otherwise than an earlier one, so it would become two "
                "items. Add its files to the first model instead, which reads them alike."
            )
        known = all_labels([known, model.labels]) if number < len(models) else known


def _shared_threshold(thresholds: Sequence[Threshold]) -> Threshold:
    if all(threshold.kind == "auto" for threshold in thresholds):
        return max(thresholds, key=lambda threshold: threshold.value)
    if len(set(thresholds)) > 1:
        raise InputError(
            f"The models have different thresholds ({'; '.join(dict.fromkeys(map(str, thresholds)))}). "
            f"Give the merged one with {spelt('min_count')} or {spelt('min_support')}."
        )
    return thresholds[0]


def _window(own: Sequence[Window | None], wanted: Window | str | None) -> Window | None:
    if wanted is not None:
        return None if wanted == NO_WINDOW else as_window(wanted)
    if len(set(own)) > 1:
        raise InputError(
            f"The models have different windows ({'; '.join(dict.fromkeys(map(_shown, own)))}). Give the merged "
            f"one with {spelt('window')}, or {spelt('window', NO_WINDOW)} to keep every transaction."
        )
    return own[0]


def _shown(window: Window | None) -> str:
    if window is None:
        return NO_WINDOW
    return f"{window:,} transactions" if isinstance(window, int) else str(window).removesuffix(", 0:00:00")


def _inside_window(union: Snapshot, models: Sequence[Snapshot], is_wanted: bool) -> Snapshot:
    """A window that the models merely share may trim their ends in time, but must not drop rows at large."""
    history, window = union.history, union.settings.window
    if isinstance(window, int) and history.folder is None and not history.whole.ledger["time"].has_nulls():
        by_time = history.whole.ledger.with_row_index().sort("time", maintain_order=True)["index"]
        history = History.of(history.whole.take(by_time.to_numpy().astype("int64")))
    cut = windows.expiring(history, window, Block())
    if not cut.total:
        return replace(union, history=history)
    trims_ends = isinstance(window, timedelta) and 2 * cut.total <= min(model.n for model in models if model.n)
    if not (is_wanted or trims_ends):
        roomy = spelt("window", union.n) if isinstance(window, int) else f"a longer {spelt('window')}"
        raise InputError(
            f"The models' window of {_shown(window)} would drop {cut.total:,} of their {union.n:,} transactions. "
            f"Keep all with {roomy} or {spelt('window', NO_WINDOW)}, or give the same window to drop them."
        )
    notices.warning("Left out %s of %s transactions, which are outside the window.", f"{cut.total:,}", f"{union.n:,}")
    return windows.within_window(replace(union, history=history))


def _from_lattices(models: Sequence[Snapshot], union: Snapshot, at_any_cost: bool) -> Snapshot | None:
    """The union with a lattice that builds on the models', unless mining it is cheaper."""
    min_count, on_disk = max(union.min_count, 1), union.history.folder is not None
    floors = [min(model.floor, model.n + 1) for model in models]
    if (whole_from := 1 + sum(floor - 1 for floor in floors)) <= min_count:
        if not (at_any_cost or on_disk or _spares_work(models, sum(model.kept.size for model in models))):
            return None
        # Slack costs a merge one more look at the rows, which pays where later adds would have to read them.
        floor = max(whole_from, floor_with_slack(union.counter, min_count)) if on_disk else min_count
        return _merged(models, floors, union, floor)
    # An itemset can be hidden in every model, as with a shared count. Those above their share must be mined again.
    shares = [share_of(min_count, model.n, union.n) for model in models]
    deep_enough = [model for model, floor, share in zip(models, floors, shares, strict=True) if floor <= share]
    largest = max(models, key=lambda model: model.n)
    if at_any_cost or _spares_work(deep_enough, len(models) * largest.kept.size):
        return _merged(models, list(map(min, floors, shares)), union, min_count)
    others = list(models)
    others.remove(largest)
    return _added_to(largest, others, union)


def _n_cells(models: Sequence[Snapshot]) -> int:
    return sum(int(model.history.item_counts.sum()) for model in models)


def _spares_work(reused: Sequence[Snapshot], n_sets: int) -> bool:
    """Whether mining these models' rows again would cost more than a merge of so many concepts and generators."""
    return _n_cells(reused) > _CELLS_PER_SET * n_sets


def _merged(models: Sequence[Snapshot], floors: Sequence[int], union: Snapshot, min_count: int) -> Snapshot:
    """By the merge paper. A model is mined again if its lattice does not reach down to its floor."""
    limit, pieces = union.settings.max_size, []
    for model, floor in zip(models, floors, strict=True):
        reaches = floor >= min(model.floor, model.n + 1)
        lattice = model.kept if reaches else guard.mine_history(model.history, floor, limit)
        if not model.labels.equals(union.labels):
            lattice = lattice.recoded(codes_in(union.labels, model.labels))
        pieces.append(Mined(model.history.coded_by(union.labels), lattice, floor))
    return union.with_lattice(merged(pieces, min_count, limit), min_count)


def _added_to(largest: Snapshot, others: Sequence[Snapshot], union: Snapshot) -> Snapshot | None:
    """The other models' rows as one batch, if they are few and that is cheaper than mining."""
    fits_memory = union.history.folder is None or _n_cells(others) <= PART_CELLS
    if not (fits_memory and 0 < union.n - largest.n <= _LARGEST_BATCH * union.n):
        return None
    come = joined([other.history.whole for other in others])
    costs = routes.estimated(largest, Block(), come, union.min_count)
    return routes.in_bulk(largest, union, Block(), come) if costs.bulk < costs.mining else None
