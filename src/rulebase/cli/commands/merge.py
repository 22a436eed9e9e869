from pathlib import Path
from typing import Annotated

from typer import Argument

import rulebase
from rulebase._core.errors import notices
from rulebase.cli.options import MaxSize, Threshold, option
from rulebase.cli.results import Result
from rulebase.cli.targets import check_save
from rulebase.render.terminal.summary import summary


def merge(
    paths: Annotated[list[Path], Argument(metavar="MODEL", help="Saved models. They stay as they are.")],
    *,
    save: Annotated[Path, option("MODEL", "Where the merged model goes.")],
    threshold: Threshold,
    max_size: MaxSize = None,
) -> Result:
    """Join models into the model of all their transactions."""
    check_save(save, paths)
    model = rulebase.merge(*map(rulebase.load, paths), max_size=max_size, **threshold.given())
    model.save(save)
    notices.info("Saved the model to %s.", save)
    return summary(model.info())
