"""The model file. `docs/format.md` describes it."""

from collections.abc import Mapping
from datetime import timedelta
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Ints, Ragged, offsets_of
from rulebase._core.errors import InputError, ModelFileError
from rulebase._engine.lattice.lattice import Lattice
from rulebase._engine.lattice.validate import is_sound
from rulebase.data.items import label_order, text_column
from rulebase.data.thresholds import Threshold, as_window, whole_number
from rulebase.readers import Recipe
from rulebase.state.ledger import SCHEMA, next_id_after
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage import container
from rulebase.state.storage.files import PathLike, locked

Arrays = Mapping[str, NDArray[Any]]
_MICROSECOND = timedelta(microseconds=1)


def _ragged_arrays(name: str, sets: Ragged) -> Arrays:
    return {f"{name}.lengths": sets.lengths, f"{name}.values": sets.values}


def _column_arrays(name: str, column: pl.Series) -> Arrays:
    if column.dtype == pl.String:
        text = np.frombuffer(column.str.join("").item().encode(), np.uint8)
        return {f"{name}.lengths": column.str.len_bytes().to_numpy(), f"{name}.text": text}
    arrays = {name: column.drop_nulls().to_physical().cast(pl.Int64).to_numpy()}
    return {**arrays, f"{name}.known": np.packbits(column.is_not_null().to_numpy())} if column.has_nulls() else arrays


def save(snapshot: Snapshot, path: PathLike) -> None:
    settings, lattice, window = snapshot.settings, snapshot.lattice(), snapshot.settings.window
    header = {
        "threshold": [settings.threshold.kind, *settings.threshold.value.as_integer_ratio()],
        "window": {"microseconds": window // _MICROSECOND} if isinstance(window, timedelta) else window,
        "max_size": settings.max_size,
        "recipe": settings.recipe.to_json(),
        "names": sorted(settings.names.items()),
        "declared": sorted(settings.declared),
        "digests": settings.digests,
        "next_id": snapshot.next_id,
    }
    arrays = {"counts": lattice.counts, "n_generators": lattice.n_generators_of}
    for name, sets in (
        ("rows", snapshot.rows),
        ("intents", lattice.intents),
        ("generators", lattice.generators),
    ):
        arrays |= _ragged_arrays(name, sets)
    for column in (snapshot.labels.alias("labels"), *snapshot.ledger):
        arrays |= _column_arrays(column.name, column)
    with locked(path):
        if container.is_other_file(path):
            raise InputError(f"Saving would overwrite {path}, which is not a model. Choose another name, or delete it.")
        container.write(path, header, arrays)


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} are not valid")


def _offsets(lengths: NDArray[Any]) -> Ints:
    _require(lengths.min(initial=0) >= 0 and lengths.max(initial=0) < 2**31, "lengths")
    return offsets_of(lengths)


def _ragged(arrays: Arrays, name: str) -> Ragged:
    return Ragged(_offsets(arrays[f"{name}.lengths"]), arrays[f"{name}.values"].astype(np.int32))


def _column(arrays: Arrays, name: str, n: int) -> pl.Series:
    if f"{name}.text" in arrays:
        offsets, text = _offsets(arrays[f"{name}.lengths"]), arrays[f"{name}.text"].astype(np.uint8)
        _require(offsets[-1] == len(text), f"{name} values")
        return text_column(offsets, text)
    column = pl.Series(arrays[name].astype(np.int64))
    if f"{name}.known" not in arrays:
        return column
    known = np.flatnonzero(np.unpackbits(arrays[f"{name}.known"]))
    _require(len(known) == len(column), f"{name} values")
    return pl.repeat(None, n, dtype=pl.Int64, eager=True).scatter(known, column)


def _settings(header: Mapping[str, Any], kind: type) -> Settings:
    threshold = Threshold(header["threshold"][0], Fraction(*header["threshold"][1:]))
    value, window = threshold.value, header["window"]
    is_count = value.denominator == 1 and (threshold.kind == "auto") <= value < 2**62
    _require(
        0 <= value <= 1 if threshold.kind == "support" else threshold.kind in ("count", "auto") and is_count,
        "thresholds",
    )
    names, declared, digests = dict(header["names"]), frozenset(header["declared"]), tuple(header["digests"])
    _require(all(type(text) is str for text in (*names.values(), *digests)), "names")
    _require(len({type(label) for label in names}) <= 1 and all(type(label) is kind for label in declared), "names")
    return Settings(
        threshold,
        as_window(window["microseconds"] * _MICROSECOND if isinstance(window, dict) else window),
        whole_number("max_size", header["max_size"], 1),
        Recipe.from_json(header["recipe"]),
        names,
        declared,
        digests,
    )


def _snapshot(header: Mapping[str, Any], arrays: Arrays) -> Snapshot:
    labels, rows = _column(arrays, "labels", 0), _ragged(arrays, "rows")
    _require(
        labels.n_unique() == len(labels) and np.array_equal(label_order(labels), np.arange(len(labels))),
        "labels",
    )
    settings = _settings(header, str if labels.dtype == pl.String else int)
    ledger = pl.DataFrame({name: _column(arrays, name, rows.n) for name in SCHEMA})
    ledger = ledger.cast({name: kind for name, kind in SCHEMA.items() if name != "id"})
    ids, next_id = ledger["id"], whole_number("next_id", header["next_id"], 0)
    _require(len(ids) == rows.n and not ids.has_nulls() and not ledger["given"].has_nulls(), "ids")
    _require(ids.set_sorted().n_unique() == rows.n if ids.is_sorted() else ids.n_unique() == rows.n, "ids")
    _require(next_id_after(next_id, ids) == next_id, "ids")
    _require(not isinstance(settings.window, int) or rows.n <= settings.window, "windows")
    _require(not isinstance(settings.window, timedelta) or not ledger["time"].has_nulls(), "times")
    counts, first_generator = arrays["counts"].astype(np.int64), _offsets(arrays["n_generators"])
    lattice = Lattice(counts, _ragged(arrays, "intents"), first_generator, _ragged(arrays, "generators"))
    floor = max(settings.threshold.count_for(rows.n), 1)
    _require(is_sound(lattice, rows, len(labels), floor), "transactions or concepts")
    return Snapshot(settings, labels, rows, ledger, next_id, lattice, floor)


def load(path: PathLike) -> Snapshot:
    try:
        return _snapshot(*container.read(path))
    except ModelFileError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".")
        raise ModelFileError(f"The model {path} is damaged: {cause}. Restore a backup, or mine it again.") from None
