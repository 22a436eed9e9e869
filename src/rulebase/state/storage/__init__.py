"""The model file and its parts. `docs/format.md` describes them.

`container` and `header` need neither Numba nor Polars, so what does is imported at first use.
"""

from typing import TYPE_CHECKING, Any

from rulebase.state.storage.files import PathLike

if TYPE_CHECKING:
    from rulebase.state.snapshot import Snapshot


def save(snapshot: "Snapshot", path: PathLike) -> None:
    from rulebase.state.storage import saving

    saving.save(snapshot, path)


def load(path: PathLike, rows_in: PathLike | None = None) -> "Snapshot":
    """`rows_in` is where the model's parts are now, if their folder was moved."""
    from rulebase.state.storage import loading

    return loading.load(path, rows_in)


def describe(snapshot: "Snapshot") -> dict[str, Any]:
    """A model's sizes and settings, as `header.info` gives them for its file."""
    from rulebase.state.storage import saving

    return saving.describe(snapshot)
