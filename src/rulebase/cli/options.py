"""The arguments and options that several commands share. The library checks their values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulebase._core.errors import InputError
from rulebase.cli.groups import Group

ROWS_SHOWN = 20


def option(metavar: str, help_: str, panel: str | None = None, *names: str, **settings: Any) -> Any:
    return Option(*names, metavar=metavar, help=help_, rich_help_panel=panel, **settings)


def switch(names: str, help_: str, panel: str | None = None) -> Any:
    """Typer would show its type as if it took a value."""
    return option("", help_, panel, names)


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
DataFiles = Annotated[list[Path], Argument(metavar="FILE", help="Files, folders, or - for standard input.")]
Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="Items, by name or by code.")]
Antecedent = Annotated[list[str] | None, option("ITEM", "An item left of the arrow.", None, "--if", "--antecedent")]
Consequent = Annotated[list[str] | None, option("ITEM", "An item right of the arrow.", None, "--then", "--consequent")]
Output = Annotated[
    Path | None,
    option(
        "FILE", "Write the whole result: .csv, .tsv, .parquet, .jsonl, .xlsx, or - for CSV.", None, "--output", "-o"
    ),
]
Top = Annotated[int | None, option("N", "How many to list.", min=1)]
By = Annotated[str | None, option("MEASURE", "Rank by this measure, such as lift or confidence.")]
Again = Annotated[bool, switch("--again", "Take a file even if its content was already added.")]
MaxSize = Annotated[int | None, option("N", "The limit on concepts and generators, and on rules listed.", min=1)]
Earlier = Annotated[Path | None, option("MODEL", "An earlier model, to show what changed.")]


@dataclass
class Threshold(Group):
    min_support: Annotated[str | None, option("SHARE", "The share of transactions a rule needs: 1% or 0.01.")] = None
    min_count: Annotated[int | None, option("N", "The number of transactions a rule needs.", min=0)] = None


@dataclass
class Basis(Group):
    basis: Annotated[
        str, option("NAME", "compact, generic, duquenne-guigues, luxenburger, informative, min-max or all.")
    ] = "compact"
    min_confidence: Annotated[str | None, option("SHARE", "The least confidence: 60% or 0.6.")] = None

    def __post_init__(self) -> None:
        """These are used last, so they are checked before the work that they would waste."""
        from rulebase.data.thresholds import exact_share
        from rulebase.rules.bases import basis_named

        basis_named(self.basis)
        if self.min_confidence is not None:
            exact_share("--min-confidence", self.min_confidence)


def _reading(metavar: str, help_: str) -> Any:
    return option(metavar, help_, "Reading")


@dataclass
class Reading(Group):
    layout: Annotated[str | None, _reading("NAME", "baskets, lines, one-hot, categorical or context.")] = None
    transaction: Annotated[list[str] | None, _reading("COLUMN", "What identifies a transaction. Repeatable.")] = None
    item: Annotated[str | None, _reading("COLUMN", "The column of items.")] = None
    name: Annotated[str | None, _reading("COLUMN", "Names to show for item codes.")] = None
    columns: Annotated[list[str] | None, _reading("COLUMN", "Take items only from this column. Repeatable.")] = None
    where: Annotated[list[str] | None, _reading("TEST", "Keep lines such as 'Quantity > 0'. Repeatable.")] = None
    missing: Annotated[list[str] | None, _reading("TEXT", "A marker for no value, such as ?. Repeatable.")] = None
    bins: Annotated[list[str] | None, _reading("CUT", "Bin numbers: age=4 or age=18,65. Repeatable.")] = None
    max_items: Annotated[int | None, _reading("N", "Leave out transactions with more items.")] = None
    time: Annotated[str | None, _reading("COLUMN", "The dates for a window in time.")] = None
    time_format: Annotated[str | None, _reading("FORMAT", "How dates are written, such as %d/%m/%Y.")] = None
    format: Annotated[str | None, _reading("NAME", "csv, parquet, excel, jsonl, arff, spmf, cxt or conexp.")] = None
    sheet: Annotated[str | None, _reading("NAME", "The sheet of a workbook.")] = None
    separator: Annotated[str | None, _reading("CHAR", "What separates cells, such as ; or tab.")] = None
    item_separator: Annotated[str | None, _reading("CHAR", "What separates items within a cell.")] = None
    header: Annotated[bool | None, switch("--header/--no-header", "Is the first row a header?", "Reading")] = None
    skip_rows: Annotated[int | None, _reading("N", "Rows to skip at the top.")] = None
    decimal: Annotated[str | None, _reading("MARK", "The decimal mark: point or comma.")] = None
    encoding: Annotated[str | None, _reading("NAME", "The text encoding, such as cp1252.")] = None


def _filter(metavar: str, help_: str) -> Any:
    return option(metavar, help_, "Filters (items and bounds are repeatable)")


@dataclass
class Filters(Group):
    has: Annotated[list[str] | None, _filter("ITEM", "On either side.")] = None
    lacks: Annotated[list[str] | None, _filter("ITEM", "On neither side.")] = None
    antecedent_has: Annotated[list[str] | None, _filter("ITEM", "On the left.")] = None
    antecedent_lacks: Annotated[list[str] | None, _filter("ITEM", "Not on the left.")] = None
    consequent_has: Annotated[list[str] | None, _filter("ITEM", "On the right.")] = None
    consequent_lacks: Annotated[list[str] | None, _filter("ITEM", "Not on the right.")] = None
    min_antecedent: Annotated[int | None, _filter("N", "The fewest items on the left.")] = None
    max_antecedent: Annotated[int | None, _filter("N", "The most items on the left.")] = None
    min_consequent: Annotated[int | None, _filter("N", "The fewest items on the right.")] = None
    max_consequent: Annotated[int | None, _filter("N", "The most items on the right.")] = None
    min_lift: Annotated[float | None, _filter("X", "The least lift.")] = None
    at_least: Annotated[list[str] | None, _filter("MEASURE=X", "Such as lift=2 or support=1%.")] = None
    at_most: Annotated[list[str] | None, _filter("MEASURE=X", "Such as p_adjusted=0.05.")] = None
    measures: Annotated[list[str] | None, option("MEASURE", "Add this column. Repeatable.", None, "--measure")] = None
    max_size: MaxSize = None

    def given(self) -> dict[str, Any]:
        # Of two bounds on one measure, the stricter comes last and stays.
        bounds = {
            "at_least": dict(sorted(map(_bound, self.at_least or ()))),
            "at_most": dict(sorted(map(_bound, self.at_most or ()), reverse=True)),
        }
        return super().given() | {name: value for name, value in bounds.items() if value}


def _bound(text: str) -> tuple[str, float]:
    measure, _, number = (part.strip() for part in text.partition("="))
    try:
        # Through the exponent, 7% is exactly the float 0.07.
        return measure, float(f"{number[:-1]}e-2" if number.endswith("%") else number)
    except ValueError:
        raise InputError(f"A bound is a measure and a number, such as lift=2, not {text!r}.") from None
