import json
from typing import Annotated

from rulebase.cli.options import ModelFile, switch
from rulebase.cli.results import Result
from rulebase.render.terminal.summary import details


def info(path: ModelFile, *, as_json: Annotated[bool, switch("--json", "Print JSON.")] = False) -> Result:
    """Show a model's sizes, its settings and how it reads files."""
    from rulebase.state.storage import header

    values = header.info(path)
    return json.dumps(values, default=lambda span: f"{span.total_seconds():.0f}s") if as_json else details(values)
