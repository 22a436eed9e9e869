"""The options that say how data is read, and what a model remembers of them."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from rulebase._core.errors import InputError, unknown

LAYOUTS = ("baskets", "lines", "one-hot", "categorical", "context")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_OF_A_LAYOUT = (
    "header",
    "item",
    "item_separator",
    "name",
    "columns",
    "bins",
    "seen_columns",
    "seen_row_labels",
)


def flag(option: str) -> str:
    """An option as the command spells it."""
    return "--" + option.replace("_", "-")


def _wrong(option: str, wanted: str, value: object) -> InputError:
    return InputError(f"{flag(option)} must be {wanted}, not {value!r:.60}.")


def _text(option: str, value: object) -> str:
    """Whole numbers pass too: they name the columns of arrays, and sheets."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
        raise _wrong(option, "text", value)
    return str(value)


def _each(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


def _texts(option: str, value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_text(option, each) for each in _each(value)))


def _layout(option: str, value: object) -> str:
    name = _text(option, value).lower().replace("_", "-")
    if name not in LAYOUTS:
        raise unknown("layout", value, LAYOUTS)
    return name


def _separator(option: str, value: object) -> str:
    text = _text(option, value)
    text = "\t" if text == r"\t" else SEPARATORS.get(text.lower(), text)
    if len(text) != 1 or not text.isascii() or text in '"\r\n\0':
        raise _wrong(option, f"one ASCII character or one of {', '.join(SEPARATORS)}", value)
    return text


def _decimal(option: str, value: object) -> str:
    mark = {"point": ".", "comma": ",", ".": ".", ",": ","}.get(_text(option, value))
    if mark is None:
        raise _wrong(option, "point or comma", value)
    return mark


def _switch(option: str, value: object) -> bool:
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
    name = _text(option, value)
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise _wrong(option, "a text encoding such as cp1252 or utf-16", value) from None
    return name


def _bins(option: str, value: object) -> tuple[str, ...]:
    """Python's `{"age": 4}` and `{"age": [18, 65]}` become the command's `age=4` and `age=18.0,65.0`."""
    if not isinstance(value, Mapping):
        return _texts(option, value)
    try:
        return tuple(
            f"{column}={cut}" if isinstance(cut, str | numbers.Integral) else edges_text(column, _each(cut))
            for column, cut in value.items()
        )
    except (TypeError, ValueError):
        raise _wrong(option, "a number of bins or a list of edges for each column", value) from None


def edges_text(column: str, edges: Iterable[Any]) -> str:
    """Edges as `bins` holds them. They are written as floats, which tells one edge from a number of bins."""
    return f"{column}={','.join(repr(float(edge)) for edge in edges)}"


def _option(check: Callable[[str, object], object], default: object = None) -> Any:
    return field(default=default, metadata={"check": check})


@dataclass(frozen=True)
class Recipe:
    """How to read data. `docs/reading.md` describes the options.

    The `seen_` fields are no options but findings of the first reading: the columns that held items, those
    that only numbered or named the rows, the separator, and whether items were integers. They keep a later
    file from being guessed afresh.
    """

    layout: str | None = _option(_layout)
    format: str | None = _option(_text)
    separator: str | None = _option(_separator)
    item_separator: str | None = _option(_separator)
    header: bool | None = _option(_switch)
    skip_rows: int | None = _option(_at_least(0))
    transaction: tuple[str, ...] = _option(_texts, ())
    item: str | None = _option(_text)
    name: str | None = _option(_text)
    columns: tuple[str, ...] = _option(_texts, ())
    where: tuple[str, ...] = _option(_texts, ())
    missing: tuple[str, ...] = _option(_texts, ())
    bins: tuple[str, ...] = _option(_bins, ())
    decimal: str | None = _option(_decimal)
    time: str | None = _option(_text)
    time_format: str | None = _option(_text)
    sheet: str | None = _option(_text)
    encoding: str | None = _option(_encoding)
    max_items: int | None = _option(_at_least(1))
    seen_columns: tuple[str, ...] = _option(_texts, ())
    seen_row_labels: tuple[str, ...] = _option(_texts, ())
    seen_separator: str | None = _option(_separator)
    seen_integers: bool | None = _option(_switch)

    @classmethod
    def from_options(cls, **options: object) -> Self:
        return cls().updated(**options)

    def updated(self, **options: object) -> Self:
        """This recipe with some options replaced. None means not given."""
        if not options:
            return self
        given = _checked(options, OPTIONS)
        if given.get("layout", self.layout) != self.layout and self.is_settled:
            # What held for one layout does not hold for another.
            given = {each.name: each.default for each in fields(self) if each.name in _OF_A_LAYOUT} | given
        return replace(self, **given)

    @property
    def is_settled(self) -> bool:
        """Whether a file or table has been read with it."""
        return self.seen_integers is not None

    @property
    def is_context(self) -> bool:
        return self.layout == "context"

    def to_json(self) -> dict[str, Any]:
        """The fields that are set, as plain JSON values."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value not in (None, ())
        }

    @classmethod
    def from_json(cls, stored: object) -> Self:
        if not isinstance(stored, dict):
            raise InputError(f"Reading options must be a JSON object, not {stored!r:.60}.")
        return cls(**_checked(stored, _CHECKS))


_CHECKS = {each.name: each.metadata["check"] for each in fields(Recipe)}
OPTIONS = tuple(name for name in _CHECKS if not name.startswith("seen_"))


def _checked(values: Mapping[str, object], allowed: Iterable[str]) -> dict[str, Any]:
    for name in values:
        if name not in allowed:
            raise unknown("option", name, allowed)
    return {name: _CHECKS[name](name, value) for name, value in values.items() if value is not None}
