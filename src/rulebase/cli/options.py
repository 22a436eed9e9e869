"""The arguments and options that several commands share. The library checks their values.

A `TypedDict` is a group of options: a command that takes one has all of them, and gets those that were given.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from rulebase._core.messages import InputError
from rulebase.rules.filters import Names, RuleFilters

ROWS_SHOWN = 20
# What an option writes: a model, a table in any format of `export`, or a file whose extension the command checks.
Written = Literal["model", "table", "file"]


class Argument(NamedTuple):
    metavar: str
    help: str


class Option(NamedTuple):
    """Without `names`, it is called after its parameter."""

    metavar: str
    help: str
    panel: str = "Options"
    names: tuple[str, ...] = ()
    min: int | None = None
    writes: Written | None = None


def output_option(help_: str, writes: Written = "file", panel: str = "Options") -> Option:
    return Option("FILE", help_, panel, ("--output", "-o"), writes=writes)


def switch(names: str, help_: str, panel: str = "Options") -> Option:
    return Option("", help_, panel, (names,))


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
DataFiles = Annotated[list[Path], Argument(metavar="FILE", help="Files, folders, a database, or - for standard input.")]
Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="Items, by name or by code.")]
Antecedent = Annotated[list[str] | None, Option("ITEM", "An item on the left.", names=("--if", "--antecedent"))]
Consequent = Annotated[list[str] | None, Option("ITEM", "An item on the right.", names=("--then", "--consequent"))]
Output = Annotated[
    Path | None, output_option("Write the whole result: .csv, .tsv, .parquet, .jsonl, .xlsx, or - for CSV.", "table")
]
Top = Annotated[int | None, Option("N", "How many to list.", min=1)]
Alpha = Annotated[float | None, Option("RATE", "The accepted chance of any false result: 0.05 by default.")]
Again = Annotated[bool, switch("--again", "Take a file even if its content was already added.")]
Expire = Annotated[bool, switch("--expire", "Follow a jump in the dates, although most of the window expires.")]
MaxSize = Annotated[int | None, Option("N", "The limit on concepts and generators, and on rules listed.", min=1)]
Earlier = Annotated[Path | None, Option("MODEL", "An earlier model, to show what changed.")]
LEAST_CONFIDENCE = Option("SHARE", "The least confidence: 60% or 0.6.")
_BASES = "findings, compact, generic, duquenne-guigues, luxenburger, informative, min-max or all."


class ThresholdOptions(TypedDict, total=False):
    min_support: Annotated[str, Option("SHARE", "The share of transactions a rule needs: 1% or 0.01.")]
    min_count: Annotated[int, Option("N", "The number of transactions a rule needs.", min=0)]


class BasisOptions(TypedDict, total=False):
    basis: Annotated[str, Option("NAME", _BASES)]
    min_confidence: Annotated[str, LEAST_CONFIDENCE]


class RuleOptions(RuleFilters, BasisOptions, total=False):
    """The library's filters, and those of its keywords that it does not describe itself."""

    by: Annotated[str | None, Option("MEASURE", "Rank by this measure, such as lift or confidence.")]
    measures: Annotated[Names, Option("MEASURE", "Add this column. Repeatable.", names=("--measure",))]
    max_size: MaxSize


def as_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """A group's values as the library takes them. Those used last are checked before the work that they would waste."""
    from rulebase.data.thresholds import exact_share
    from rulebase.rules.query import basis_named
    from rulebase.stats.significance import checked_alpha

    if "basis" in given:
        basis_named(given["basis"])
    if "min_confidence" in given:
        exact_share("--min-confidence", given["min_confidence"])
    if "alpha" in given:
        checked_alpha(given["alpha"])
    for name in given.keys() & {"at_least", "at_most"}:
        # Of two bounds on one measure, the stricter comes last and stays.
        given[name] = dict(sorted(map(_bound, given[name]), reverse=name == "at_most"))
    return given


def _bound(text: str) -> tuple[str, float]:
    measure, _, number = (part.strip() for part in text.partition("="))
    try:
        # Through the exponent, 7% is exactly the float 0.07.
        return measure, float(f"{number[:-1]}e-2" if number.endswith("%") else number)
    except ValueError:
        raise InputError(f"A bound is a measure and a number, such as lift=2, not {text!r}.") from None
