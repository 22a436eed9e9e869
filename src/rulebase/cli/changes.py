"""What the commands that update or compare models share: their options, their order of work and their view."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rulebase
from rulebase._core.errors import TooLargeError, notices
from rulebase.cli.filters import Basis
from rulebase.cli.options import MaxSize, Output, option, switch
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import check_output
from rulebase.render.terminal.changes import Listing, change_view

if TYPE_CHECKING:
    from rulebase import Change, Model


@dataclass
class ChangeOptions(Basis):
    moved: Annotated[bool, switch("--moved", "Also list the rules that stayed while their figures moved.")] = False
    top: Annotated[int, option("N", "How many rules of each kind to show.", min=1)] = 8
    output: Output = None
    max_size: MaxSize = None


def described(change: "Change", before: Mapping[str, Any], after: Mapping[str, Any], options: ChangeOptions) -> Result:
    rules = change.rules(options.basis, options.min_confidence or 0, moved=options.moved)
    broken = change.broken(options.basis if options.basis in ("duquenne-guigues", "all") else "generic")
    view = change_view(before, after, change.transactions(), Listing(change.concepts(), rules, broken), options.top)
    return exported(rules, options.output, "changed rule", view) if options.output else view


def update(
    path: Path, apply: Callable[["Model"], "Change"], options: ChangeOptions, inputs: Iterable[Path] = ()
) -> Result:
    """The change is exported before the model is saved, so that a failed export leaves the model as it was."""
    check_output(options.output, [path, *inputs])
    with rulebase.updating(path) as model:
        if options.max_size is not None:
            model.max_size = options.max_size
        before = model.info()
        change = apply(model)
        try:
            return described(change, before, model.info(), options)
        except TooLargeError as error:
            refusal = error
    if options.output:
        raise TooLargeError(f"The model was updated and saved, but {options.output} was not written. {refusal}")
    notices.warning("The model was updated and saved, but the change is too large to list. %s", refusal)
    return change_view(before, model.info(), change.transactions(), None, options.top)
