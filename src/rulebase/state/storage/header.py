"""What a model file's header says, for any version of the format."""

import os
from collections.abc import Mapping
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any

from rulebase.data.thresholds import Threshold, Window, as_window, whole_number
from rulebase.readers import Plan
from rulebase.state.storage import container
from rulebase.state.storage.container import Arrays, Content, require
from rulebase.state.storage.files import PathLike

Header = Mapping[str, Any]
MICROSECOND = timedelta(microseconds=1)
_SIZES = ("transactions", "items", "concepts", "generators")
# So many digits of a part's checksum are plenty for its name.
_NAME_DIGITS = 32
PART_FILES = f"part-{'[0-9a-f]' * _NAME_DIGITS}.parquet"


def read(path: PathLike) -> Content:
    """A file's content, with the header that today's version would have."""
    version, header, arrays = container.read(path)
    header = _from_version_1(header, arrays) if version == 1 else header
    return Content(version, _from_version_2(header) if version <= 2 else header, arrays)


def _from_version_2(header: Header) -> Header:
    """Its rows have no votes that could leave with them, so each item keeps only its commonest name and group."""
    commonest = {
        kind: {label: [label, text, count] for label, text, count in sorted(header[kind], key=_rank, reverse=True)}
        for kind in ("names", "groups")
    }
    parts = [
        part | {"n_untimed": part["n_rows"] * (part["latest"] is None), "has_guessed_times": False, "has_values": False}
        for part in header.get("parts", ())
    ]
    return {
        **header,
        **{kind: list(triples.values()) for kind, triples in commonest.items()},
        "sources": [[digest, 0, []] for digest in header["digests"]],
        "merged": False,
        "parts": parts,
    }


def _rank(triple: tuple[object, str, int]) -> tuple[int, str]:
    return -triple[2], triple[1]


def _from_version_1(header: Header, arrays: Arrays) -> Header:
    lengths = arrays["rows.lengths"]
    n_items = len(arrays["labels.lengths" if "labels.text" in arrays else "labels"])
    min_count = threshold_of(header).count_for(len(lengths))
    has_empty_bottom = min_count == 0 and not (lengths == n_items).any()
    sizes = (len(lengths), n_items, len(arrays["counts"]) + has_empty_bottom, len(arrays["generators.lengths"]))
    return {
        **header,
        "sizes": dict(zip(_SIZES, sizes, strict=True)),
        "floor": max(min_count, 1),
        "plan": header["recipe"],
        "names": [[label, name, 1] for label, name in header["names"]],
        "groups": [],
        "rows_in": None,
    }


def threshold_of(header: Header) -> Threshold:
    threshold = Threshold(header["threshold"][0], Fraction(*header["threshold"][1:]))
    kind, value = threshold.kind, threshold.value
    is_count = kind in ("count", "auto") and value.denominator == 1 and (kind == "auto") <= value < 2**62
    require(0 <= value <= 1 if kind == "support" else is_count, "thresholds")
    return threshold


def window_of(header: Header) -> Window | None:
    window = header["window"]
    return as_window(window["microseconds"] * MICROSECOND if isinstance(window, dict) else window)


def part_name(sha256: str) -> str:
    require(len(bytes.fromhex(sha256)) == 32, "checksums")
    return f"part-{sha256[:_NAME_DIGITS]}.parquet"


def part_names(header: Header) -> list[str]:
    return [part_name(part["sha256"]) for part in header["parts"]] if header["rows_in"] else []


def ways_to(target: Path, start: Path) -> list[str]:
    """The path from a folder, which holds if both move together, and the full one, which holds if only that moves."""
    relative = os.path.relpath(target, start) if target.drive == start.drive else target
    return [Path(relative).as_posix(), target.as_posix()]


def folder_of(header: Header, path: PathLike) -> Path | None:
    """Of the places where the model at `path` looks for its parts, the one that has most of them."""
    if not header["rows_in"]:
        return None
    names, home = part_names(header), Path(path).resolve().parent
    places = [(home / str(way)).resolve() for way in header["rows_in"]]
    return max(places, key=lambda place: (sum(os.path.exists(place / name) for name in names), os.path.isdir(place)))


def parts_of(path: PathLike) -> list[Path]:
    with container.blaming(path):
        folder = folder_of(header := read(path).header, path)
        return [folder / name for name in part_names(header)] if folder else []


def described(header: Header, folder: Path | None) -> dict[str, Any]:
    sizes, threshold = {name: whole_number(name, header["sizes"][name], 0) for name in _SIZES}, threshold_of(header)
    min_count = threshold.count_for(sizes["transactions"])
    # The generators of a bottom that no transaction holds are never stored, and can take long to count.
    at_count_0 = {"generators": None, "occurring_generators": sizes["generators"]} if min_count == 0 else {}
    return (
        sizes
        | at_count_0
        | {
            "min_count": min_count,
            "threshold": str(threshold),
            "window": window_of(header),
            "max_size": whole_number("max_size", header["max_size"], 1),
            "reading": Plan.from_json(header["plan"]).shown(),
            **({"rows_in": str(folder)} if folder else {}),
        }
    )


def info(path: PathLike) -> dict[str, Any]:
    """A saved model's sizes and settings."""
    with container.blaming(path):
        header = read(path).header
        return described(header, folder_of(header, path))
