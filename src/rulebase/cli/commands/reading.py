from typing import Annotated

import rulebase
from rulebase._core.errors import InputError
from rulebase.cli.options import ModelFile, option
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result
from rulebase.render.terminal.summary import details


def reading(
    path: ModelFile,
    *,
    forget: Annotated[list[str] | None, option("OPTION", "Stop using an option, such as where. Repeatable.")] = None,
    new: Reading,
) -> Result:
    """Change how a model reads later files.

    An option given here replaces the remembered one. The transactions in the model stay as they are.
    """
    if not forget and not new.given():
        raise InputError("Give a reading option to remember, or --forget one. `rulebase info` shows the present ones.")
    with rulebase.updating(path) as model:
        model.set_reading(forget=[name.lstrip("-").replace("-", "_") for name in forget or ()], **new.given())
    return details(model.info())
