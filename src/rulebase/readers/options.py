"""The options that say how data is read. `docs/reading.md` describes them."""

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

from rulebase._core.errors import InputError, unknown
from rulebase._core.spelling import spelt

LAYOUTS = ("baskets", "lines", "one-hot", "categorical", "context")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}

_Column = str | int
_Cuts = int | str | Sequence[str] | Mapping[str, int | Sequence[float]]


class ReadingOptions(TypedDict, total=False):
    """The reading options as keywords. None means that an option is not given."""

    layout: str | None
    format: str | None
    separator: str | None
    item_separator: str | None
    header: bool | None
    skip_rows: int | None
    transaction: _Column | Sequence[_Column] | None
    item: _Column | Sequence[_Column] | None
    name: _Column | None
    group: _Column | os.PathLike[str] | Mapping[Any, Any] | None
    weight: _Column | None
    columns: _Column | Sequence[_Column] | None
    where: str | Sequence[str] | None
    missing: str | Sequence[str] | None
    bins: _Cuts | None
    scale: _Cuts | None
    decimal: str | None
    time: _Column | None
    time_format: str | None
    sheet: str | int | None
    encoding: str | None
    max_items: int | None
    repeats: str | None


def _wrong(option: str, wanted: str, value: object) -> InputError:
    return InputError(f"{spelt(option)} must be {wanted}, not {value!r:.60}.")


def text(option: str, value: object) -> str:
    """Whole numbers pass too: they name the columns of arrays, and sheets."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
        raise _wrong(option, "text", value)
    return str(value)


def _each(value: object) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


def texts(option: str, value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text(option, each) for each in _each(value)))


def layout_name(option: str, value: object) -> str:
    name = text(option, value).lower().replace("_", "-")
    if name not in LAYOUTS:
        raise unknown("layout", value, LAYOUTS)
    return name


def one_mark(option: str, value: object) -> str:
    mark = text(option, value)
    mark = "\t" if mark == r"\t" else SEPARATORS.get(mark.lower(), mark)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise _wrong(option, f"one ASCII character or one of {', '.join(SEPARATORS)}", value)
    return mark


def _decimal(option: str, value: object) -> str:
    mark = {"point": ".", "comma": ",", ".": ".", ",": ","}.get(text(option, value))
    if mark is None:
        raise _wrong(option, "point or comma", value)
    return mark


def _answer(option: str, value: object) -> str:
    if value not in ("same", "different"):
        raise _wrong(option, "same or different", value)
    return str(value)


def switch(option: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(option, "True or False", value)
    return value


def _at_least(least: int) -> Callable[[str, object], int]:
    def check(option: str, value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
            raise _wrong(option, f"a whole number of {least} or more", value)
        return int(value)

    return check


def _encoding(option: str, value: object) -> str:
    name = text(option, value)
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise _wrong(option, "a text encoding such as utf-16", value) from None
    return name


def _cuts(option: str, value: object) -> tuple[str, ...]:
    """Python's `{"age": 4}` and `{"age": [18]}` become `age=4` and `age=18.0`: a point tells an edge from a count."""
    if not isinstance(value, Mapping):
        return texts(option, value)
    try:
        return tuple(
            f"{column}={cut if isinstance(cut, str | numbers.Integral) else ','.join(map(_edge, _each(cut)))}"
            for column, cut in value.items()
        )
    except (TypeError, ValueError):
        raise _wrong(option, "a number of bins or a list of edges for each column", value) from None


def _edge(number: Any) -> str:
    return repr(float(number))


def _group(option: str, value: Any) -> str | dict[str, str]:
    if not hasattr(value, "items"):
        return text(option, value)
    # None and NaN stand for an item without a group.
    return {text(option, item): text(option, group) for item, group in value.items() if not _is_null(group)}


def _is_null(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def checked_by(check: Callable[[str, Any], object], default: object = None) -> Any:
    return field(default=default, metadata={"check": check})


@dataclass(frozen=True)
class Options:
    """What the user said, checked. Nothing in here is guessed."""

    layout: str | None = checked_by(layout_name)
    format: str | None = checked_by(text)
    separator: str | None = checked_by(one_mark)
    item_separator: str | None = checked_by(one_mark)
    header: bool | None = checked_by(switch)
    skip_rows: int | None = checked_by(_at_least(0))
    transaction: tuple[str, ...] = checked_by(texts, ())
    item: tuple[str, ...] = checked_by(texts, ())
    name: str | None = checked_by(text)
    group: str | dict[str, str] | None = checked_by(_group)  # noqa: RUF009
    weight: str | None = checked_by(text)
    columns: tuple[str, ...] = checked_by(texts, ())
    where: tuple[str, ...] = checked_by(texts, ())
    missing: tuple[str, ...] = checked_by(texts, ())
    bins: tuple[str, ...] = checked_by(_cuts, ())
    scale: tuple[str, ...] = checked_by(_cuts, ())
    decimal: str | None = checked_by(_decimal)
    time: str | None = checked_by(text)
    time_format: str | None = checked_by(text)
    sheet: str | None = checked_by(text)
    encoding: str | None = checked_by(_encoding)
    max_items: int | None = checked_by(_at_least(1))
    repeats: str | None = checked_by(_answer)

    @property
    def group_column(self) -> str | None:
        return self.group if isinstance(self.group, str) else None

    @property
    def catalogue(self) -> dict[str, str]:
        """Each item's group, if those were given as a mapping or a file."""
        return self.group if isinstance(self.group, dict) else {}


OPTIONS = tuple(each.name for each in fields(Options))


def checked(kind: type[Any], values: object) -> dict[str, Any]:
    """The values that are given for the fields of a dataclass, each through its check."""
    if not isinstance(values, Mapping):
        raise InputError(f"Reading options must be a JSON object, not {values!r:.60}.")
    checks = {each.name: each.metadata["check"] for each in fields(kind)}
    for name in values:
        if name not in checks:
            raise unknown("option", name, checks)
    return {name: checks[name](name, value) for name, value in values.items() if value is not None}


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """`checked` for a caller's options, where `group` may name a file. A stored plan never does."""
    for name in ("group", "time", "weight", "name"):
        if isinstance(value := options.get(name), str) and not value:
            raise InputError(f"{spelt(name)} is empty. Give it a value, or leave it out.")
    group = options.get("group")
    if isinstance(group, os.PathLike) or (isinstance(group, str) and "." in group and os.path.isfile(group)):
        from rulebase.readers.typed import read_pairs

        options = {**options, "group": read_pairs(group)}
    return checked(Options, options)
