"""The functions that make, compare, load and prune models."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import Any, Unpack

from rulebase._core.messages import InputError, is_for_command
from rulebase.analysis.changes.comparison import WholeComparison
from rulebase.api.change import Change
from rulebase.api.keywords import checked
from rulebase.api.model import Model, snapshot_of
from rulebase.data.ids import Id, id_list, next_id_after
from rulebase.data.items import check_same_kind
from rulebase.data.thresholds import AUTOMATIC, Share, Threshold, Window, as_window, whole_number
from rulebase.data.transactions import Transactions
from rulebase.readers import Plan
from rulebase.readers.options import ReadingOptions
from rulebase.state.guard import announce_threshold
from rulebase.state.history import MEMORY, History, PartStore
from rulebase.state.intake import Pieces, pieces_of, taken_in
from rulebase.state.interrupts import interruptible
from rulebase.state.merging import merge_snapshots
from rulebase.state.routes import mined
from rulebase.state.snapshot import DEFAULT_MAX_SIZE, Settings, Snapshot
from rulebase.state.storage import loading, pruning
from rulebase.state.storage.files import PathLike, locked
from rulebase.state.storage.parts import new_folder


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
    expire: bool = False,
    rows_in: str | os.PathLike[str] | None = None,
    client: Any = None,
    **options: Unpack[ReadingOptions],
) -> Model:
    """Find every concept of the data with its count, generators and covers.

    `data` is an iterable of transactions, a table, one or more paths, or a database; `options` say how to read it.
    `min_support` is a share of the transactions and `min_count` a number of them; with neither, rulebase chooses.
    With `window`, the model holds only the last so many transactions, or a span of time such as "90d". A jump in the
    dates by which most of that span would expire is refused, unless `expire`.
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
    store = MEMORY if rows_in is None else new_folder(rows_in, data)

    def take_in(pieces: Pieces, store: PartStore) -> Snapshot:
        return taken_in(pieces, settings, store, given, again, expire)

    if client is None:
        # Rows that stay in memory are read in one piece, and so are those that `ids` are counted against.
        snapshot = mined(take_in(pieces_of(data, plan) if store.folder and ids is None else Pieces([data], 1), store))
    else:
        from rulebase.cluster.mining import mine_on_cluster

        snapshot = mine_on_cluster(client, data, plan, store, take_in)
    if not is_for_command():  # The command names the threshold with an exact basis, since findings have none.
        announce_threshold(snapshot)
    return Model(snapshot)


def mine_context(context: Transactions, max_size: int) -> Model:
    """For objects with distinct ids. Every label is an attribute."""
    plan, rows = Plan.from_options(layout="context"), context.with_columns(given=True, added=False)
    settings = Settings(Threshold("count", Fraction(0)), None, max_size, plan, declared=frozenset(context.labels))
    return Model(mined(Snapshot(settings, History.of(rows), next_id_after(0, rows["id"]))))


def _snapshots(models: Iterable[Model]) -> list[Snapshot]:
    for model in (models := list(models)):
        if not isinstance(model, Model):
            raise InputError(f"Expected models as separate arguments, not {model!r:.60}. rulebase.load reads a file.")
    return [snapshot_of(model) for model in models]


@interruptible
def merge(
    *models: Model,
    min_support: Share | None = None,
    min_count: int | None = None,
    window: Window | str | None = None,
    max_size: int | None = None,
    again: bool = False,
    repeats: str | None = None,
    rows_in: str | os.PathLike[str] | None = None,
    method: str = "auto",
) -> Model:
    """The model of all these models' transactions, with the threshold and window they share or those given.

    A transaction that several models hold counts once, if it has a given id or came in the same file; `again` counts
    such a file for each. Where an id stands for two transactions, `repeats` must say whether those are the "same" or
    "different". Default ids are renumbered, and `window="none"` keeps every transaction. The rows go to `rows_in`, or
    else to the folder of the first model that has one.

    `method` is "lattices" to merge the lattices, "rows" to mine the rows again, or "auto" for the cheaper. The result
    is the same.

    >>> rulebase.merge(shop, rulebase.mine([["jam"]], min_count=1)).count("jam")
    2
    """
    if not models:
        raise InputError("Give at least one model to merge.")
    limit = None if max_size is None else whole_number("max_size", max_size, 1)
    threshold, folder = Threshold.given(min_support, min_count), None if rows_in is None else new_folder(rows_in)
    answer = Plan.from_options(repeats=repeats).options.repeats
    snapshot = merge_snapshots(_snapshots(models), threshold, method, limit, window, folder, again, answer)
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


@interruptible
def prune(
    path: PathLike,
    *copies: PathLike,
    dry_run: bool = False,
    forget: PathLike | Iterable[PathLike] = (),
    new_list: bool = False,
) -> list[Path]:
    """Delete the parts in a saved model's folder that no model uses any more, and give their paths.

    Parts stay if a model needs them that was saved with this folder, lies beside this one, or is among the `copies`.
    While a model on the folder's list cannot be read, it is a `ModelFileError`, unless you `forget` that model. So it
    is while the list is lost, unless `new_list` says that no other models use the folder. `dry_run` changes nothing.
    Drafts that killed writers left are deleted too.

    >>> rulebase.mine([["tea"], ["jam"]], min_count=1, rows_in="rows").save("shop.rb")
    >>> rulebase.prune("shop.rb")
    []
    """
    forgotten = [forget] if isinstance(forget, str | os.PathLike) else list(forget)
    return pruning.prune(path, copies, forgotten, new_list, dry_run).parts
