"""The functions that make models."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Unpack

from rulebase._core.errors import InputError
from rulebase.analysis.changes.comparison import WholeComparison
from rulebase.api.change import Change
from rulebase.api.keywords import checked
from rulebase.api.model import Model
from rulebase.data.thresholds import AUTOMATIC, Share, Threshold, Window, as_window, whole_number
from rulebase.data.transactions import Transactions, check_same_kind
from rulebase.readers import Plan
from rulebase.readers.options import ReadingOptions
from rulebase.state.guard import announce_threshold
from rulebase.state.history import Id
from rulebase.state.interrupts import interruptible
from rulebase.state.merging import merge_snapshots
from rulebase.state.planning.ids import id_list
from rulebase.state.routes import mined
from rulebase.state.snapshot import DEFAULT_MAX_SIZE, Settings, Snapshot
from rulebase.state.start import start, taken_in
from rulebase.state.storage import loading
from rulebase.state.storage.files import locked
from rulebase.state.storage.parts import new_folder
from rulebase.state.storage.users import unused_parts


@interruptible
def mine(
    data: Any,
    *,
    min_support: Share | None = None,
    min_count: int | None = None,
    ids: Iterable[Id] | None = None,
    window: Window | str | None = None,
    max_size: int = DEFAULT_MAX_SIZE,
    again: bool = False,
    rows_in: str | os.PathLike[str] | None = None,
    client: Any = None,
    **options: Unpack[ReadingOptions],
) -> Model:
    """Find every concept of the data with its count, generators and covers.

    `data` is an iterable of transactions, a table, or one or more paths; `options` say how to read it.
    `min_support` is a share of the transactions and `min_count` a number of them; with neither, rulebase chooses.
    With `window`, the model holds only the last so many transactions, or a span of time such as "90d".
    With `rows_in`, the transactions live as Parquet files in that folder, and need not fit in memory.
    With a Dask `client`, partitions of the data are mined on its workers and merged.

    >>> rulebase.mine([["tea", "milk"], ["tea"], ["jam"]], min_count=1)
    <rulebase.Model: 3 transactions, 4 concepts, min count 1>
    """
    checked(mine, options)
    threshold, plan = Threshold.given(min_support, min_count) or AUTOMATIC, Plan.from_options(**options)
    settings = Settings(threshold, as_window(window), whole_number("max_size", max_size, 1), plan)
    given = None if ids is None else id_list(ids)
    if client is None and hasattr(data, "to_delayed"):
        raise InputError("A Dask bag or frame needs a cluster: pass client=, or call its compute() first.")
    folder = None if rows_in is None else new_folder(rows_in, data)
    if client is None:
        snapshot = start(data, settings, given, again, folder)
    else:
        from rulebase.cluster.mining import mine_on_cluster

        snapshot = mine_on_cluster(client, data, settings, given, again, folder)
    announce_threshold(snapshot)
    return Model(snapshot)


def mine_context(context: Transactions, max_size: int) -> Model:
    empty = Snapshot(Settings(max_size=max_size))
    return Model(mined(taken_in(empty, context, Plan.from_options(layout="context"))))


def _snapshots(models: Iterable[Model]) -> list[Snapshot]:
    for model in (models := list(models)):
        if not isinstance(model, Model):
            raise InputError(f"Expected models as separate arguments, not {model!r:.60}. rulebase.load reads a file.")
    return [model._snapshot for model in models]


@interruptible
def merge(
    *models: Model,
    min_support: Share | None = None,
    min_count: int | None = None,
    window: Window | str | None = None,
    max_size: int | None = None,
    again: bool = False,
    rows_in: str | os.PathLike[str] | None = None,
    method: str = "auto",
) -> Model:
    """The model of all these models' transactions, with the threshold and window they share or those given.

    A transaction that several models hold counts once, if it has a given id or came in the same file; `again` counts
    such a file for each. Default ids are renumbered, and `window="none"` keeps every transaction. The rows go to
    `rows_in`, or else to the folder of the first model that has one.

    `method` is "lattices" to merge the lattices, "rows" to mine the rows again, or "auto" for the cheaper. The result
    is the same.

    >>> rulebase.merge(shop, rulebase.mine([["jam"]], min_count=1)).count("jam")
    2
    """
    if not models:
        raise InputError("Give at least one model to merge.")
    limit = None if max_size is None else whole_number("max_size", max_size, 1)
    threshold, folder = Threshold.given(min_support, min_count), None if rows_in is None else new_folder(rows_in)
    snapshot = merge_snapshots(_snapshots(models), threshold, method, limit, window, folder, again)
    announce_threshold(snapshot)
    return Model(snapshot)


@interruptible
def diff(old: Model, new: Model) -> Change:
    """What changed from one model to another.

    >>> later = rulebase.merge(shop, rulebase.mine([["milk"]], min_count=1))
    >>> rulebase.diff(shop, later).broken()["antecedent", "consequent"].rows()
    [(['milk'], ['tea'])]
    """
    before, after = _snapshots([old, new])
    check_same_kind(before.labels, after.labels)
    return Change(WholeComparison(before, after))


@interruptible
def load(path: str | os.PathLike[str], *, rows_in: str | os.PathLike[str] | None = None) -> Model:
    """Read a saved model. It is checked first, and nothing in it is run. `rows_in` names a moved folder.

    >>> shop.save("shop.rb")
    >>> rulebase.load("shop.rb").n_transactions
    4
    """
    return Model(loading.load(path, rows_in))


@interruptible
def prune(path: str | os.PathLike[str], *copies: str | os.PathLike[str]) -> list[Path]:
    """Delete the parts in a saved model's folder that no model uses any more, and give their paths.

    Parts stay if a model needs them that was saved with this folder, lies beside this one, or is among the `copies`.

    >>> rulebase.mine([["tea"], ["jam"]], min_count=1, rows_in="rows").save("shop.rb")
    >>> rulebase.prune("shop.rb")
    []
    """
    return unused_parts(path, copies, delete=True).parts


@contextmanager
def updating(path: str | os.PathLike[str]) -> Iterator[Model]:
    """Load a model, and save it when the block ends without an error. Other updaters of the file wait their turn.

    >>> shop.save("shop.rb")
    >>> with rulebase.updating("shop.rb") as model:
    ...     change = model.add([["jam"]])
    >>> rulebase.load("shop.rb").count("jam")
    2
    """
    with locked(path) if os.path.isfile(path) else nullcontext():
        model = load(path)
        yield model
        model.save(path)
