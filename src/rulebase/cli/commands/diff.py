from pathlib import Path
from typing import Annotated

import rulebase
from rulebase.cli.changes import ChangeOptions, described
from rulebase.cli.options import Argument
from rulebase.cli.results import Result


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="The earlier model.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The later model.")],
    *,
    shown: ChangeOptions,
) -> Result:
    """Show what changed from one model to another."""
    shown.check([old, new])
    before, after = rulebase.load(old), rulebase.load(new)
    if shown.max_size is not None:
        before.max_size = after.max_size = shown.max_size
    return described(rulebase.diff(before, after), shown)
