"""What the commands that update or compare models share: their options, their order of work and their view."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rulebase
from rulebase._core.messages import RulebaseError, notices
from rulebase.cli.options import LEAST_CONFIDENCE, Alpha, MaxSize, Option, output_option, switch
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
LINES_SHOWN = 6
_SAVED = "The model was updated and saved, but "
_TO_REPEAT = "To list this change after all, undo it with `rulebase remove` or `add`, and make it again."
_EXACT = "The exact change"


class ShiftOptions(ShiftFilters, total=False):
    alpha: Alpha
    top: Annotated[int, Option("N", f"How many lines of each kind to show: {LINES_SHOWN} by default.", min=1)]
    exit_code: Annotated[bool, switch("--exit-code", f"End with status {SHIFTS_FOUND} if there are shifts.")]


class ChangeOptions(ShiftOptions, total=False):
    shifts: Annotated[Path, Option("FILE", "Write all shifts: .csv, .parquet, .xlsx and so on, or -.", writes="table")]
    basis: Annotated[str, Option("NAME", "Show the change of this basis, such as compact or findings.", _EXACT)]
    min_confidence: Annotated[str, LEAST_CONFIDENCE._replace(panel=_EXACT)]
    moved: Annotated[bool, switch("--moved", "Also list the rules that stayed while their figures moved.", _EXACT)]
    output: Annotated[Path, output_option("Write all changed rules of the basis.", "table", _EXACT)]
    max_size: MaxSize


def filters_in(options: ShiftOptions) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in ShiftFilters.__annotations__}


def ending(result: Result, shifts: "DataFrame", options: ShiftOptions) -> Result:
    return Exiting(result, SHIFTS_FOUND) if options.get("exit_code") and shifts.height else result


def described(change: "Change", options: ChangeOptions, is_saved: bool = False) -> Result:
    """If a file cannot be written the report is still shown, after the error."""
    from rulebase.render.changes import change_summary

    filters, top, moved = filters_in(options), options.get("top", LINES_SHOWN), options.get("moved", False)
    basis, least = options.get("basis", "compact"), options.get("min_confidence", 0)
    is_exact = "basis" in options or moved or (least and "output" not in options)
    summary = change_summary(change, top, basis if is_exact else None, least, moved=moved, **filters)
    result: Result = change_view(summary)
    listings: list[tuple[Path | None, str, Callable[[], DataFrame]]] = [
        (options.get("shifts"), "shift", lambda: summary.shifts_frame),
        (options.get("output"), "changed rule", lambda: change.rules(basis, least, moved=moved, **filters)),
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
    return ending(result, summary.shifts_frame, options)


def update(path: Path, apply: Callable[["Model"], "Change"], options: ChangeOptions) -> Result:
    """The model is saved before anything is listed, so that no listing can cost the update."""
    from rulebase.render.changes import check_filters

    with rulebase.updating(path) as model:
        if max_size := options.get("max_size"):
            model.max_size = max_size
        change = apply(model)
        check_filters(change, filters_in(options))
    try:
        return described(change, options, is_saved=True)
    except (RulebaseError, OSError, MemoryError) as error:
        raise RulebaseError(f"{_SAVED}its change cannot be shown. {str(error) or 'Out of memory.'}") from error
