"""Deleting the parts that no model uses."""

import os
from collections.abc import Iterable
from pathlib import Path

from rulebase.state.interrupts import interruptible
from rulebase.state.storage import pruning
from rulebase.state.storage.files import PathLike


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
