"""The options that say how data is read."""

from dataclasses import dataclass
from typing import Annotated, Any

from rulebase.cli.options import OptionGroup, option, switch


def _reading(metavar: str, help_: str) -> Any:
    return option(metavar, help_, "Reading")


@dataclass
class Reading(OptionGroup):
    layout: Annotated[str | None, _reading("NAME", "baskets, lines, one-hot, categorical or context.")] = None
    transaction: Annotated[list[str] | None, _reading("COLUMN", "What identifies a transaction. Repeatable.")] = None
    item: Annotated[list[str] | None, _reading("COLUMN", "The column of items. Repeatable.")] = None
    name: Annotated[str | None, _reading("COLUMN", "Names to show for item codes.")] = None
    group: Annotated[str | None, _reading("COLUMN", "Each item's group, or a file of items and groups.")] = None
    weight: Annotated[str | None, _reading("COLUMN", "How often each transaction occurred.")] = None
    columns: Annotated[list[str] | None, _reading("COLUMN", "Take items only from this column. Repeatable.")] = None
    where: Annotated[list[str] | None, _reading("TEST", "Keep lines such as 'Quantity > 0'. Repeatable.")] = None
    missing: Annotated[list[str] | None, _reading("TEXT", "A marker for no value, such as ?. Repeatable.")] = None
    bins: Annotated[list[str] | None, _reading("CUT", "Bin numbers: age=4 or age=18,65. Repeatable.")] = None
    scale: Annotated[list[str] | None, _reading("CUT", "Items like age ≥ 18: age=18,65. Repeatable.")] = None
    max_items: Annotated[int | None, _reading("N", "Leave out transactions with more items.")] = None
    repeats: Annotated[str | None, _reading("ANSWER", "Is what looks like a repeat the same, or different?")] = None
    time: Annotated[str | None, _reading("COLUMN", "The dates for a window in time.")] = None
    time_format: Annotated[str | None, _reading("FORMAT", "How dates are written, such as %d/%m/%Y.")] = None
    format: Annotated[str | None, _reading("NAME", "csv, parquet, excel, json, arff, spmf, cxt or conexp.")] = None
    sheet: Annotated[str | None, _reading("NAME", "The sheet of a workbook.")] = None
    separator: Annotated[str | None, _reading("CHAR", "What separates cells, such as ; or tab.")] = None
    item_separator: Annotated[str | None, _reading("CHAR", "What separates items within a cell.")] = None
    header: Annotated[bool | None, switch("--header/--no-header", "Is the first row a header?", "Reading")] = None
    skip_rows: Annotated[int | None, _reading("N", "Rows to skip at the top.")] = None
    decimal: Annotated[str | None, _reading("MARK", "The decimal mark: point or comma.")] = None
    encoding: Annotated[str | None, _reading("NAME", "The text encoding, if it is not UTF-8.")] = None
