"""From a file to its snapshot, with a check of everything that the kernels rely on."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from rulebase._core.messages import ModelFileError
from rulebase._engine import MAX_ROWS, Lattice, has_sound_shape
from rulebase.data.ids import next_id_after
from rulebase.data.items import label_order
from rulebase.data.sources import Source
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import VOTE_KINDS
from rulebase.data.votes import Tally
from rulebase.readers import Plan
from rulebase.state.history import History, Totals
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage.columns import column_from, offsets_from, sets_from, table_from
from rulebase.state.storage.container import Arrays, Content, blaming, require
from rulebase.state.storage.files import PathLike
from rulebase.state.storage.header import Header, folder_of, read, threshold_of, window_of
from rulebase.state.storage.parts import PartsFolder, StoredPart


def load(path: PathLike, rows_in: PathLike | None = None) -> Snapshot:
    """`rows_in` is where the model's parts are now, if their folder was moved."""
    with blaming(path, pl.exceptions.PolarsError):
        content = read(path)
        folder = folder_of(content.header, path)
        if rows_in is not None and folder is None:
            raise ModelFileError(f"The model {path} holds its transactions itself, and has no folder of parts.")
        return _snapshot(content, folder if rows_in is None else Path(rows_in).expanduser().resolve())


def _snapshot(content: Content, folder: Path | None) -> Snapshot:
    _, header, arrays = content
    labels = column_from(arrays, "labels", header["sizes"]["items"])
    require(labels.n_unique() == len(labels) and np.array_equal(label_order(labels), np.arange(len(labels))), "labels")
    settings = _settings(header, str if labels.dtype == pl.String else int)
    next_id, floor = whole_number("next_id", header["next_id"], 0), whole_number("floor", header["floor"], 1)
    if folder is None:
        history = _history_inside(content, labels, settings, next_id)
    else:
        history = _history_outside(content, labels, folder)
    require(history.total <= (settings.window if isinstance(settings.window, int) else MAX_ROWS), "transactions")
    require(floor <= max(settings.threshold.count_for(history.total), 1), "thresholds")
    if content.version == 1:
        # It did not count names. This way, one mistyped line does not rename an item.
        counts = dict(zip(labels.to_list(), history.item_counts.tolist(), strict=True))
        settings = replace(settings, votes=Counter({vote: max(counts.get(vote[1], 0), 1) for vote in settings.votes}))
    if content.version <= 2:
        # It did not keep a file's length, which it takes to know the file again once it has grown.
        n_held = history.sources
        sources = (source._replace(n_rows=n_held[number]) for number, source in enumerate(settings.sources))
        settings = replace(settings, sources=tuple(sources))
    return Snapshot(settings, history, next_id, _lattice(arrays, history, floor), floor)


def _settings(header: Header, kind: type) -> Settings:
    declared = frozenset(header["declared"])
    sources = tuple(
        Source(digest, whole_number("sources", n, 0), tuple(clues)) for digest, n, clues in header["sources"]
    )
    votes: Tally = Counter({(own, label, text): count for own in VOTE_KINDS for label, text, count in header[own]})
    require(all(type(key) is str for source in sources for key in source.keys), "files")
    require(all(type(each) is kind for each in declared), "names")
    require({(type(text), type(count)) for (*_, text), count in votes.items()} <= {(str, int)}, "names")
    return Settings(
        threshold=threshold_of(header),
        window=window_of(header),
        max_size=whole_number("max_size", header["max_size"], 1),
        plan=Plan.from_json(header["plan"]),
        votes=votes,
        declared=declared,
        sources=sources,
        is_merged=bool(header["merged"]),
    )


def _history_inside(content: Content, labels: pl.Series, settings: Settings, next_id: int) -> History:
    table = table_from(content.arrays, labels)
    if content.version == 1:
        # It did not note what came after mining. Only its first file certainly did not.
        table = table.with_columns(added=table.columns["source"].ne_missing(0))
    ids, required = table.columns["id"], table.columns["id", "given", "added"]
    require(all(column.count() == table.n == len(column) for column in required), "ids")
    require((ids[1:] > ids[:-1]).all() or ids.n_unique() == table.n, "ids")
    require(next_id_after(next_id, ids) == next_id, "ids")
    require(table["source"].is_between(0, len(settings.sources) - 1).all(), "files")
    require(not isinstance(settings.window, timedelta) or not table["time"].has_nulls(), "times")
    require(table["weight"].is_between(1, MAX_ROWS).all(ignore_nulls=False), "weights")
    return History.of(table)


def _history_outside(content: Content, labels: pl.Series, folder: Path) -> History:
    parts = tuple(StoredPart.from_json(folder, each) for each in content.header["parts"])
    items, sizes = (content.arrays[name].astype(np.int64) for name in ("item_counts", "size_counts"))
    total = sum(part.summary.total for part in parts)
    require(
        len(items) == len(labels) and all(((each >= 0) & (each <= total)).all() for each in (items, sizes)), "counts"
    )
    require(sizes.sum() == total and sizes @ np.arange(len(sizes)) == items.sum(), "counts")
    return History(Totals(labels, items, sizes), parts, PartsFolder(folder))


def _lattice(arrays: Arrays, history: History, floor: int) -> Lattice:
    counts, first_generator = arrays["counts"].astype(np.int64), offsets_from(arrays["n_generators"])
    lattice = Lattice(counts, sets_from(arrays, "intents"), first_generator, sets_from(arrays, "generators"))
    require(has_sound_shape(lattice, history.size_counts, len(history.labels), floor), "concepts")
    return lattice
