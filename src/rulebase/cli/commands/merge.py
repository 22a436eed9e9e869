from pathlib import Path
from typing import Annotated

import rulebase
from rulebase.cli.options import Argument, Force, MaxSize, RowsIn, Threshold, option, switch
from rulebase.cli.results import Result
from rulebase.cli.targets import prepare_folder, save_new
from rulebase.render.terminal.summary import summary


def merge(
    paths: Annotated[list[Path], Argument(metavar="MODEL", help="Saved models. They stay as they are.")],
    *,
    save: Annotated[Path, option("MODEL", "Where the merged model goes.", writes="model")],
    force: Force = False,
    threshold: Threshold,
    window: Annotated[str | None, option("SIZE", "Keep the last N transactions, a span such as 90d, or none.")] = None,
    again: Annotated[bool, switch("--again", "Count a file once for each model that holds it.")] = False,
    rows_in: RowsIn = None,
    max_size: MaxSize = None,
) -> Result:
    """Join models into the model of all their transactions.

    A transaction that several models hold counts once.
    """
    models = [rulebase.load(path) for path in paths]
    prepare_folder(rows_in, [save, *paths])
    model = rulebase.merge(*models, window=window, again=again, rows_in=rows_in, max_size=max_size, **threshold.given())
    save_new(model, save, force)
    return summary(model.info())
