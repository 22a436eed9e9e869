"""The functions that make models."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rulebase._core.errors import InputError
from rulebase._core.forks import refuse_in_forked_child
from rulebase.analysis.changes.comparison import WholeComparison
from rulebase.api.change import Change
from rulebase.api.model import Model
from rulebase.data.thresholds import AUTOMATIC, Share, Threshold, Window, as_window, whole_number
from rulebase.data.transactions import Transactions, check_same_kind
from rulebase.readers import Recipe, read
from rulebase.state import storage, updates
from rulebase.state.edits import plan_add
from rulebase.state.guard import DEFAULT_MAX_SIZE
from rulebase.state.ledger import Id, id_list
from rulebase.state.merging import merge_snapshots
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage.files import locked
from rulebase.state.tracker import Tracker


def mine(
    data: Any,
    *,
    min_support: Share | None = None,
    min_count: int | None = None,
    ids: Iterable[Id] | None = None,
    window: Window | str | None = None,
    max_size: int = DEFAULT_MAX_SIZE,
    again: bool = False,
    client: Any = None,
    **options: Any,
) -> Model:
    """Find every concept of the data with its count, generators and covers.

    `data` is an iterable of transactions, a table, or one or more paths; `options` say how to read it.
    `min_support` is a share of the transactions and `min_count` a number of them; with neither, rulebase chooses.
    With `window`, the model holds only the last so many transactions, or a span of time such as "90d".
    With a Dask `client`, partitions of the data are mined on its workers and merged.
    """
    refuse_in_forked_child()
    threshold, recipe = Threshold.given(min_support, min_count), Recipe.from_options(**options)
    settings = Settings(threshold or AUTOMATIC, as_window(window), whole_number("max_size", max_size, 1))

    def unmined(batch: Transactions, recipe: Recipe) -> Snapshot:
        default = Threshold("count", Fraction(0)) if recipe.is_context else AUTOMATIC
        start = Tracker(Snapshot(replace(settings, threshold=threshold or default, recipe=recipe)))
        return updates.edited(
            start, plan_add(start, start.settings, batch, None if ids is None else id_list(ids), again)
        )

    if client is None and hasattr(data, "to_delayed"):
        raise InputError("A Dask bag or frame needs a cluster: pass client=, or call its compute() first.")
    if client is None:
        snapshot = updates.mined(unmined(*read(data, recipe)))
    else:
        from rulebase.cluster.mining import mine_on_cluster

        snapshot = mine_on_cluster(client, data, recipe, settings, unmined)
    updates.announce_threshold(snapshot)
    return Model(snapshot)


def mine_context(context: Transactions, max_size: int) -> Model:
    start = Tracker(Snapshot(Settings(Threshold("count", Fraction(0)), None, max_size, Recipe(layout="context"))))
    return Model(updates.mined(updates.edited(start, plan_add(start, start.settings, context, None, False))))


def _snapshots(models: Iterable[Model]) -> list[Snapshot]:
    for model in (models := list(models)):
        if not isinstance(model, Model):
            raise InputError(f"Expected models as separate arguments, not {model!r:.60}. rulebase.load reads a file.")
    return [model._snapshot for model in models]


def merge(
    *models: Model,
    min_support: Share | None = None,
    min_count: int | None = None,
    max_size: int | None = None,
    method: str = "auto",
) -> Model:
    """The model of all these models' transactions, at the threshold they share or the one given.

    Given ids are kept, and count once if they repeat; default ids are renumbered. `method` is "lattices" to merge
    the lattices, "rows" to mine the rows again, or "auto" for the cheaper. The result is the same.
    """
    if not models:
        raise InputError("Give at least one model to merge.")
    limit = None if max_size is None else whole_number("max_size", max_size, 1)
    snapshot = merge_snapshots(_snapshots(models), Threshold.given(min_support, min_count), method, limit)
    updates.announce_threshold(snapshot)
    return Model(snapshot)


def diff(old: Model, new: Model) -> Change:
    """What changed from one model to another."""
    before, after = _snapshots([old, new])
    check_same_kind(before.labels, after.labels)
    return Change(nullcontext(), WholeComparison(before, after))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. It is checked first, and nothing in it is run."""
    refuse_in_forked_child()
    return Model(storage.load(path))


@contextmanager
def updating(path: str | os.PathLike[str]) -> Iterator[Model]:
    """Load a model, and save it when the block ends without an error. Other updaters of the file wait their turn."""
    with locked(path) if os.path.isfile(path) else nullcontext():
        model = load(path)
        yield model
        model.save(path)
