from typing import Annotated

from rulebase._core.errors import InputError
from rulebase.cli.changes import ChangeOptions, update
from rulebase.cli.options import ModelFile, Threshold, switch
from rulebase.cli.results import Result


def threshold(
    path: ModelFile,
    *,
    new: Threshold,
    auto: Annotated[bool, switch("--auto", "Let rulebase choose.")] = False,
    shown: ChangeOptions,
) -> Result:
    """Give a model a new threshold, and show what changed."""
    if auto == bool(new.given()):
        raise InputError("Give one of --min-support, --min-count and --auto.")
    return update(path, lambda model: model.set_threshold(**new.given()), shown)
