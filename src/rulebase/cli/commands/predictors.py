from typing import Annotated, Any

import rulebase
from rulebase.cli.options import DataFiles, Output, option
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import data_files
from rulebase.render.terminal import predictions
from rulebase.render.terminal.layout import Paragraph, View


def predictors(
    files: DataFiles,
    *,
    target: Annotated[str, option("OUTCOME", "A value such as Class=sick, 'price>=100', a column, or an item.")],
    top: Annotated[int | None, option("N", "The most rules to list: 12 unless given.", min=1)] = None,
    holdout: Annotated[str | None, option("SHARE", "The rows kept for testing: 25% unless given.")] = None,
    ignore: Annotated[list[str] | None, option("NAME", "A column or item that no rule may use. Repeatable.")] = None,
    alpha: Annotated[float | None, option("X", "The chance of any rule in mere noise: 0.05 unless given.")] = None,
    output: Output = None,
    reading: Reading,
) -> Result:
    """Find the few rules that together foretell one outcome."""
    files = data_files(files)
    given: dict[str, Any] = {"top": top, "holdout": holdout, "ignore": ignore, "alpha": alpha} | reading.given()
    rules = rulebase.predictors(files, target, **{name: value for name, value in given.items() if value is not None})
    nothing: View = [Paragraph(f"Nothing stands out: no rule foretells {target} better than chance would.")]
    view = nothing if rules.is_empty() else predictions.predictors(rules)
    return exported(rules, output, "rule", view) if output else view
