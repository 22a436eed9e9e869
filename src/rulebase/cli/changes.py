"""What the commands that update or compare models share: their options, their order of work and their view."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rulebase
from rulebase._core.messages import InputError, RulebaseError, notices
from rulebase.cli.options import LEAST_CONFIDENCE, Alpha, MaxSize, Option, output_option, switch
from rulebase.cli.results import Exiting, Result, exported
from rulebase.cli.status import say
from rulebase.cli.targets import STANDARD_STREAM
from rulebase.render.shifts import news_in
from rulebase.render.terminal.changes import LINES_SHOWN, as_text, change_view
from rulebase.render.terminal.layout import View
from rulebase.rules.filters import ShiftFilters

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase import Change, Model

# Errors end with 1, and mistakes in the command line with 2.
SHIFTS_FOUND = 3
_SAVED = "The model was updated and saved, but "
_TO_REPEAT = "To list this change after all, undo it with `rulebase remove` or `add`, and make it again."
_EXACT = "The exact change"


class ShiftOptions(ShiftFilters, total=False):
    alpha: Alpha
    top: Annotated[int, Option("N", f"How many lines of each kind to show: {LINES_SHOWN} by default.", min=1)]
    exit_code: Annotated[bool, switch("--exit-code", f"End with status {SHIFTS_FOUND} if there is news.")]
    between_groups: Annotated[bool, switch("--between-groups", "Shifts of the groups themselves.")]
    json: Annotated[bool, switch("--json", "Print the report and all shifts as JSON, for a script.")]


class ChangeOptions(ShiftOptions, total=False):
    shifts: Annotated[Path, Option("FILE", "Write all shifts: .csv, .parquet, .xlsx and so on, or -.", writes="table")]
    broken: Annotated[bool, switch("--broken", "List the rules that had always held and broke, as for a table.")]
    basis: Annotated[str, Option("NAME", "Show the change of this basis, such as compact or findings.", _EXACT)]
    min_confidence: Annotated[str, LEAST_CONFIDENCE._replace(panel=_EXACT)]
    moved: Annotated[bool, switch("--moved", "Also list the rules that stayed while their figures moved.", _EXACT)]
    output: Annotated[Path, output_option("Write all changed rules of the basis.", "table", _EXACT)]
    max_size: MaxSize


def check_one_for_standard_output(options: ShiftOptions, output: Path | None = None) -> None:
    if options.get("json") and STANDARD_STREAM in (*options.values(), output):
        raise InputError("--json takes up standard output, so give the listing a file.")


def filters_in(options: ShiftOptions) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in (*ShiftFilters.__annotations__, "between_groups")}


def as_asked(view: View, options: ShiftOptions, shifts: "DataFrame", **parts: Any) -> Result:
    """The view, or in JSON its text, the number of shifts that are news, all shifts, and any further parts."""
    if not options.get("json"):
        return view
    found = {"text": as_text(view), "news": news_in(shifts).height, "shifts": _records(shifts)}
    return json.dumps(found | parts)


def _records(frame: "DataFrame") -> Any:
    return json.loads(frame.write_json())


def ending(result: Result, shifts: "DataFrame", options: ShiftOptions) -> Result:
    return Exiting(result, SHIFTS_FOUND) if options.get("exit_code") and news_in(shifts).height else result


def described(change: "Change", options: ChangeOptions, is_saved: bool = False) -> Result:
    """If a file cannot be written the report is still shown, after the error."""
    from rulebase.render.changes import change_summary

    filters, top, moved = filters_in(options), options.get("top", LINES_SHOWN), options.get("moved", False)
    basis, least = options.get("basis", "compact"), options.get("min_confidence", 0)
    is_exact = "basis" in options or moved or (least and "output" not in options)
    broken = options.get("broken", False)
    summary = change_summary(change, top, basis if is_exact else None, least, moved=moved, broken=broken, **filters)
    parts = {"transactions": summary.turnover._asdict(), "broken": _records(summary.broken_frame)}
    result = as_asked(change_view(summary), options, summary.shifts_frame, **parts)
    filters.pop("between_groups", None)
    listings: list[tuple[Path | None, str, Callable[[], DataFrame]]] = [
        (options.get("shifts"), "shift", lambda: summary.shifts_frame),
        (options.get("output"), "changed rule", lambda: change.rules(basis, least, moved=moved, **filters)),
    ]
    for path, noun, listing in listings:
        if path and summary.is_repeat and path.is_file() and listing().is_empty():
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

    check_one_for_standard_output(options)
    with rulebase.updating(path) as model:
        if max_size := options.get("max_size"):
            model.max_size = max_size
        change = apply(model)
        check_filters(change, filters_in(options))
    try:
        return described(change, options, is_saved=True)
    except (RulebaseError, OSError, MemoryError) as error:
        raise RulebaseError(f"{_SAVED}its change cannot be shown. {str(error) or 'Out of memory.'}") from error
