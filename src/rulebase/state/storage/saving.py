"""From a snapshot to its file."""

from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

from rulebase._core.messages import InputError
from rulebase.data.transactions import VOTE_KINDS
from rulebase.state.snapshot import Snapshot
from rulebase.state.storage import container
from rulebase.state.storage.columns import column_as_arrays, sets_as_arrays, table_as_arrays
from rulebase.state.storage.container import Arrays, Content
from rulebase.state.storage.files import Access, PathLike, locked
from rulebase.state.storage.header import MICROSECOND, described, ways_to
from rulebase.state.storage.parts import PartsFolder, stored_parts


def _outline(snapshot: Snapshot) -> dict[str, Any]:
    """The part of the header that `info` shows."""
    settings, window = snapshot.settings, snapshot.settings.window
    return {
        "sizes": {
            "transactions": snapshot.n,
            "items": snapshot.n_items,
            "concepts": snapshot.lattice("concept").n,
            "generators": snapshot.lattice().generators.n,
        },
        "threshold": [settings.threshold.kind, *settings.threshold.value.as_integer_ratio()],
        "window": {"microseconds": window // MICROSECOND} if isinstance(window, timedelta) else window,
        "max_size": settings.max_size,
        "plan": settings.plan.to_json(),
    }


def describe(snapshot: Snapshot) -> dict[str, Any]:
    """A model's sizes and settings, as `header.info` gives them for its file."""
    return described(_outline(snapshot), snapshot.history.folder)


def _header(snapshot: Snapshot) -> dict[str, Any]:
    """Of items and files that have no rows left, nothing is kept but that the files were seen."""
    settings, present = snapshot.settings, snapshot.history.sources
    labels = set(snapshot.labels.to_list() if settings.votes else ())
    votes = [(kind, [label, text, count]) for (kind, label, text), count in settings.votes.items() if label in labels]
    return {
        **_outline(snapshot),
        "floor": int(snapshot.floor),
        "next_id": snapshot.next_id,
        **{wanted: [triple for kind, triple in votes if kind == wanted] for wanted in VOTE_KINDS},
        "declared": sorted(settings.declared),
        "sources": [each if at in present else each._replace(clues=()) for at, each in enumerate(settings.sources)],
        "merged": settings.is_merged,
        "rows_in": None,
    }


def _arrays(snapshot: Snapshot) -> Arrays:
    history, lattice = snapshot.history, snapshot.kept
    arrays = {"counts": lattice.counts, "n_generators": lattice.n_generators_of}
    arrays |= sets_as_arrays("intents", lattice.intents)
    arrays |= sets_as_arrays("generators", lattice.generators)
    arrays |= column_as_arrays("labels", history.labels)
    if history.folder:
        return arrays | {"item_counts": history.item_counts, "size_counts": history.size_counts}
    return arrays | table_as_arrays(history.whole)


def save(snapshot: Snapshot, path: PathLike, access: Access | None = None) -> None:
    """New parts are on the disk before the file that names them, so a kill leaves the old model or the new.

    `access` is for a file that is new.
    """
    header, arrays, store = _header(snapshot), _arrays(snapshot), snapshot.history.store
    with locked(path), ExitStack() as joined:
        if container.is_other_file(path):
            raise InputError(f"Saving would overwrite {path}, which is not a model. Choose another name, or delete it.")
        if isinstance(store, PartsFolder):
            parts = stored_parts(snapshot.history)
            joined.enter_context(store.saving(path, parts, access))
            header["rows_in"] = ways_to(store.path, Path(path).resolve().parent)
            header["parts"] = [part.to_json() for part in parts]
        container.write(path, Content(container.VERSION, header, arrays), access)
