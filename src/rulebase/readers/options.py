"""The options that say how data is read. `docs/reading.md` describes them."""

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args
from unicodedata import normalize

from rulebase._core.messages import InputError, spelt, unknown
from rulebase.readers.known_formats import FORMAT_NAMES

LAYOUTS = ("baskets", "lines", "one-hot", "categorical", "context")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}

# The options that name a column with another job than to hold items. `OFF` keeps rulebase from guessing one.
ROLES = ("customer", "time", "within", "value", "name", "group", "weight")
OFF = "none"
# The options that leave out whole transactions.
SIEVES = ("max_items", "drop_if_has")

Check = Callable[[str, Any], object]
_Column = str | int
_Columns = _Column | Sequence[_Column]
_Off = Literal[False]
_Texts = str | Sequence[str]
_Catalogue = _Column | os.PathLike[str] | Mapping[Any, Any]
_Cuts = int | str | Sequence[str] | Mapping[str, int | Sequence[float]]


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


def _role(option: str, value: object) -> str | _Off:
    return False if value is False or (name := text(option, value)) == OFF else name


def _roles(option: str, value: object) -> tuple[str, ...] | _Off:
    return False if value is False or (names := texts(option, value)) == (OFF,) else names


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


def _at_least(least: int) -> Check:
    def check(option: str, value: object) -> int:
        from rulebase.data.thresholds import whole_number  # It loads NumPy, which the command's help does without.

        return whole_number(spelt(option), value, least)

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


def _catalogue(option: str, value: Any) -> str | _Off | dict[str, str]:
    """A column, or a mapping from items. That of a saved model is text already, and can be long."""
    if not hasattr(value, "items"):
        return _role(option, value)
    if type(value) is dict and {*map(type, value), *map(type, value.values())} <= {str}:
        return dict(value)
    return {text(option, item): text(option, each) for item, each in value.items() if not is_null(each)}


def is_null(value: object) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def fold(name: str) -> str:
    """Column names are alike whatever their case, spaces, hyphens and underscores."""
    return "".join(normalize("NFC", name).casefold().replace("_", " ").replace("-", " ").split())


class Spec(NamedTuple):
    """How an option is checked, and how the command offers it."""

    check: Check
    metavar: str
    help: str

    @property
    def is_repeatable(self) -> bool:
        return self.check in (texts, _cuts, _roles)


class ReadingOptions(TypedDict, total=False):
    """The one declaration of each option, from which `Options` and the command's are made. None means not given."""

    layout: Annotated[str | None, Spec(layout_name, "NAME", "baskets, lines, one-hot, categorical or context.")]
    transaction: Annotated[_Columns | None, Spec(texts, "COLUMN", "What identifies a transaction.")]
    item: Annotated[_Columns | None, Spec(texts, "COLUMN", "The column of items.")]
    name: Annotated[_Catalogue | None, Spec(_catalogue, "COLUMN", "Names for item codes, or FILE:COLUMN of products.")]
    group: Annotated[_Catalogue | None, Spec(_catalogue, "COLUMN", "Each item's group, or FILE:COLUMN of products.")]
    weight: Annotated[_Column | None, Spec(text, "COLUMN", "How often each transaction occurred.")]
    columns: Annotated[_Columns | None, Spec(texts, "COLUMN", "Take items only from this column.")]
    ignore: Annotated[_Columns | None, Spec(texts, "COLUMN", "Take no items from this column.")]
    where: Annotated[_Texts | None, Spec(texts, "TEST", "Keep lines such as 'Quantity > 0' or 'Code not in (A, B)'.")]
    missing: Annotated[_Texts | None, Spec(texts, "TEXT", "A marker for no value, such as ?.")]
    bins: Annotated[_Cuts | None, Spec(_cuts, "CUT", "Bin numbers: age=4 or age=18,65.")]
    scale: Annotated[_Cuts | None, Spec(_cuts, "CUT", "Items like age ≥ 18: age=18,65.")]
    max_items: Annotated[int | None, Spec(_at_least(1), "N", "Leave out transactions with more items.")]
    drop_if_has: Annotated[_Columns | None, Spec(texts, "ITEM", "Leave out transactions that hold this item.")]
    repeats: Annotated[str | None, Spec(_answer, "ANSWER", "Is what looks like a repeat the same, or different?")]
    customer: Annotated[_Column | None, Spec(_role, "COLUMN", "Who bought, or none.")]
    within: Annotated[_Columns | None, Spec(_roles, "COLUMN", "The store or the channel, or none.")]
    value: Annotated[_Column | None, Spec(_role, "COLUMN", "Each line's amount, such as 'Quantity * Price', or none.")]
    time: Annotated[_Column | None, Spec(_role, "COLUMN", "When it was bought, or none.")]
    time_format: Annotated[str | None, Spec(text, "FORMAT", "How dates are written, such as %d/%m/%Y.")]
    format: Annotated[str | None, Spec(text, "NAME", f"One of {', '.join(FORMAT_NAMES)}.")]
    query: Annotated[str | None, Spec(text, "SQL", "The rows to read from a database.")]
    sheet: Annotated[str | int | None, Spec(text, "NAME", "The sheet of a workbook.")]
    separator: Annotated[str | None, Spec(one_mark, "CHAR", "What separates cells, such as ; or tab.")]
    item_separator: Annotated[str | None, Spec(one_mark, "CHAR", "What separates items within a cell.")]
    header: Annotated[bool | None, Spec(switch, "", "Is the first row a header?")]
    header_rows: Annotated[int | None, Spec(_at_least(1), "N", "The number of rows that the header has.")]
    skip_rows: Annotated[int | None, Spec(_at_least(0), "N", "Rows to skip at the top.")]
    decimal: Annotated[str | None, Spec(_decimal, "MARK", "The decimal mark: point or comma.")]
    encoding: Annotated[str | None, Spec(_encoding, "NAME", "The text encoding, if it is not UTF-8.")]


OPTIONS: dict[str, Spec] = {name: get_args(each)[1] for name, each in ReadingOptions.__annotations__.items()}
_NOT_GIVEN = {name: () if spec.is_repeatable else None for name, spec in OPTIONS.items()}


class Options(SimpleNamespace):
    """What the user said, checked: an attribute for each option, which is a tuple if the option is repeatable."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**_NOT_GIVEN | options)

    def updated(self, **options: Any) -> "Options":
        return Options(**vars(self) | options)

    def without(self, *names: str) -> "Options":
        return self.updated(**{name: _NOT_GIVEN[name] for name in names})

    def columns_for(self, role: str) -> tuple[str, ...] | None:
        """The columns that are named for one of `ROLES`: none if it is turned off, and None if it is left open."""
        if (given := getattr(self, role)) is False or isinstance(given, dict):
            return ()
        if not isinstance(given, str):
            return given or None
        factors = tuple(factor.strip() for factor in given.split("*"))
        return factors if role == "value" and len(factors) == 2 and all(factors) else (given,)

    @property
    def claimed(self) -> list[str]:
        """The columns that are named as holding no items."""
        return [*(name for role in ROLES for name in self.columns_for(role) or ()), *self.ignore]

    @property
    def catalogues(self) -> dict[str, dict[str, str]]:
        """The items' "names" and "groups", as far as those were given as a mapping or a file."""
        given = {"names": self.name, "groups": self.group}
        return {kind: each for kind, each in given.items() if isinstance(each, dict)}

    def catalogues_beyond(self, other: "Options") -> list[str]:
        """The kinds of catalogue that these options have, and the others lack or have otherwise."""
        return [kind for kind, each in self.catalogues.items() if each != other.catalogues.get(kind)]


def checked(values: object, checks: Mapping[str, Check] | None = None) -> dict[str, Any]:
    """The values that are given, each through its check. By default they are options."""
    if not isinstance(values, Mapping):
        raise InputError(f"Reading options must be a JSON object, not {values!r:.60}.")
    checks = checks or {name: spec.check for name, spec in OPTIONS.items()}
    for name in values:
        if name not in checks:
            raise unknown("option", name, checks)
    return {name: checks[name](name, value) for name, value in values.items() if value is not None}
