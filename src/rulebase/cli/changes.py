"""What the commands that update or compare models share: their options, their order of work and their view."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rulebase
from rulebase._core.errors import RulebaseError, notices
from rulebase.cli.filters import FindingsOrBasisOptions, ItemFilterOptions
from rulebase.cli.options import MaxSize, option, output_option, switch
from rulebase.cli.results import Exiting, Result, exported
from rulebase.cli.status import say
from rulebase.cli.targets import STANDARD_STREAM
from rulebase.render.terminal.changes import change_view
from rulebase.rules.filters import ShiftFilters

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase import Change, Model

# Errors end with 1, and mistakes in the command line with 2.
SHIFTS_FOUND = 3
_SAVED = "The model was updated and saved, but "
_TO_REPEAT = "To list this change after all, undo it with `rulebase remove` or `add`, and make it again."
_EXACT = "The exact change"


@dataclass
class ShiftOptions(ItemFilterOptions):
    top: Annotated[int, option("N", "How many lines of each kind to show.", min=1)] = 6
    alpha: Annotated[float | None, option("RATE", "The chance of any false shift. By default 0.05.")] = None
    exit_code: Annotated[bool, switch("--exit-code", f"End with status {SHIFTS_FOUND} if there are shifts.")] = False

    def filters(self) -> dict[str, Any]:
        return {name: value for name, value in self.given().items() if name in ShiftFilters.__annotations__}

    def ending(self, result: Result, shifts: "DataFrame") -> Result:
        return Exiting(result, SHIFTS_FOUND) if self.exit_code and shifts.height else result


@dataclass
class ChangeOptions(ShiftOptions):
    shifts: Annotated[
        Path | None, option("FILE", "Write all shifts: .csv, .parquet, .xlsx and so on, or -.", writes="table")
    ] = None
    basis: Annotated[
        str | None, option("NAME", "Show the change of this basis, such as compact or findings.", _EXACT)
    ] = None
    min_confidence: Annotated[str | None, option("SHARE", "The least confidence: 60% or 0.6.", _EXACT)] = None
    moved: Annotated[bool, switch("--moved", "Also list the rules that stayed while their figures moved.", _EXACT)] = (
        False
    )
    output: Annotated[Path | None, output_option("Write all changed rules of the basis.", "table", _EXACT)] = None
    max_size: MaxSize = None

    def __post_init__(self) -> None:
        """These are used last, so they are checked before the work that they would waste."""
        FindingsOrBasisOptions(self.basis, self.min_confidence, self.alpha)


def described(change: "Change", options: ChangeOptions, is_saved: bool = False) -> Result:
    """If a file cannot be written the report is still shown, after the error."""
    from rulebase.render.changes import change_summary

    filters, basis, least = options.filters(), options.basis or "compact", options.min_confidence or 0
    is_exact = options.basis or options.moved or (options.min_confidence and not options.output)
    summary = change_summary(change, options.top, basis if is_exact else None, least, moved=options.moved, **filters)
    result: Result = change_view(summary)
    listings: list[tuple[Path | None, str, Callable[[], DataFrame]]] = [
        (options.shifts, "shift", lambda: summary.shifts_frame),
        (options.output, "changed rule", lambda: change.rules(basis, least, moved=options.moved, **filters)),
    ]
    for path, noun, listing in listings:
        if path and summary.is_repeat and path.is_file():
            notices.warning("This update was made before, so %s is left as it is.", path)
        elif path:
            try:
                result = exported(listing(), path, noun) or result
            except (RulebaseError, OSError) as error:
                failure = f"{path} was not written. {error}"
                say(f"Error: {_SAVED}{failure} {_TO_REPEAT}" if is_saved else f"Error: {failure}", "red")
                return Exiting([] if path == STANDARD_STREAM else result, 1)
    return options.ending(result, summary.shifts_frame)


def update(path: Path, apply: Callable[["Model"], "Change"], options: ChangeOptions) -> Result:
    """The model is saved before anything is listed, so that no listing can cost the update."""
    from rulebase.render.changes import check_filters

    with rulebase.updating(path) as model:
        if options.max_size is not None:
            model.max_size = options.max_size
        change = apply(model)
        check_filters(change, options.filters())
    try:
        return described(change, options, is_saved=True)
    except (RulebaseError, OSError, MemoryError) as error:
        raise RulebaseError(f"{_SAVED}its change cannot be shown. {str(error) or 'Out of memory.'}") from error
