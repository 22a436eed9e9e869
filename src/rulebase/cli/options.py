"""The arguments and options that several commands share. The library checks their values."""

from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from rulebase.readers.options import OPTIONS, Spec

ROWS_SHOWN = 20
# What an option writes: a model, a table in any format of `export`, or a file whose extension the command checks.
Written = Literal["model", "table", "file"]


@dataclass
class OptionGroup:
    """A dataclass whose fields are options. A command that takes one gets all of them."""

    def given(self) -> dict[str, Any]:
        """The options that have a value, as keywords for the library."""
        return {name: value for name, value in vars(self).items() if value not in (None, [])}


class Argument(NamedTuple):
    metavar: str
    help: str


class Option(NamedTuple):
    """Without `names`, it is called after its parameter."""

    metavar: str
    help: str
    panel: str | None
    names: tuple[str, ...]
    least: int | None
    writes: Written | None


def option(
    metavar: str,
    help_: str,
    panel: str | None = None,
    *names: str,
    min: int | None = None,
    writes: Written | None = None,
) -> Option:
    return Option(metavar, help_, panel, names, min, writes)


def output_option(help_: str, writes: Written = "file", panel: str | None = None) -> Option:
    return option("FILE", help_, panel, "--output", "-o", writes=writes)


def switch(names: str, help_: str, panel: str | None = None) -> Option:
    return option("", help_, panel, names)


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
DataFiles = Annotated[list[Path], Argument(metavar="FILE", help="Files, folders, or - for standard input.")]
Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="Items, by name or by code.")]
Antecedent = Annotated[list[str] | None, option("ITEM", "An item left of the arrow.", None, "--if", "--antecedent")]
Consequent = Annotated[list[str] | None, option("ITEM", "An item right of the arrow.", None, "--then", "--consequent")]
Output = Annotated[
    Path | None, output_option("Write the whole result: .csv, .tsv, .parquet, .jsonl, .xlsx, or - for CSV.", "table")
]
Top = Annotated[int | None, option("N", "How many to list.", min=1)]
By = Annotated[str | None, option("MEASURE", "Rank by this measure, such as lift or confidence.")]
Again = Annotated[bool, switch("--again", "Take a file even if its content was already added.")]
Expire = Annotated[bool, switch("--expire", "Follow a jump in the dates, although most of the window expires.")]
Force = Annotated[bool, switch("--force", "Replace the saved model even if that loses transactions added to it.")]
RowsIn = Annotated[
    Path | None, option("FOLDER", "Keep the transactions in this folder, not in the model or in memory.")
]
MaxSize = Annotated[int | None, option("N", "The limit on concepts and generators, and on rules listed.", min=1)]
Earlier = Annotated[Path | None, option("MODEL", "An earlier model, to show what changed.")]


@dataclass
class ThresholdOptions(OptionGroup):
    min_support: Annotated[str | None, option("SHARE", "The share of transactions a rule needs: 1% or 0.01.")] = None
    min_count: Annotated[int | None, option("N", "The number of transactions a rule needs.", min=0)] = None


def _reading_annotation(name: str, spec: Spec) -> Any:
    if not spec.metavar:
        return Annotated[bool, switch(f"--{name}/--no-{name}", spec.help, "Reading")]
    kind = list[str] if spec.is_repeatable else int if spec.metavar == "N" else str
    return Annotated[kind, option(spec.metavar, spec.help + " Repeatable." * spec.is_repeatable, "Reading")]


if TYPE_CHECKING:
    ReadingOptionGroup = OptionGroup
else:
    _READING_FIELDS = [(name, _reading_annotation(name, spec), None) for name, spec in OPTIONS.items()]
    ReadingOptionGroup = make_dataclass("ReadingOptionGroup", _READING_FIELDS, bases=(OptionGroup,))
