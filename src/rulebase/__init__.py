"""Association rules that stay exact, few and current while the data changes."""

from importlib import import_module
from typing import TYPE_CHECKING

from rulebase._core.messages import InputError, ModelFileError, RulebaseError, TooLargeError

# Numba and Polars load at the first use of one of these names, so that `rulebase --help` answers at once.
_HOMES = {
    "api.change": ["Change"],
    "api.contexts": ["Question", "clarify", "explore", "reduce"],
    "api.contrast": ["contrast"],
    "api.make": ["diff", "load", "merge", "mine", "prune", "updating"],
    "api.model": ["Model"],
    "api.predicting": ["matches", "predictors"],
    "render.diagrams.diagram": ["diagram"],
    "render.exports": ["export", "export_context"],
    "render.mlxtend": ["to_mlxtend"],
    "render.page.report": ["report"],
}
__all__ = [
    "Change",
    "InputError",
    "Model",
    "ModelFileError",
    "Question",
    "RulebaseError",
    "TooLargeError",
    "clarify",
    "contrast",
    "diagram",
    "diff",
    "explore",
    "export",
    "export_context",
    "load",
    "matches",
    "merge",
    "mine",
    "predictors",
    "prune",
    "reduce",
    "report",
    "to_mlxtend",
    "updating",
]

if TYPE_CHECKING:
    from rulebase.api.change import Change
    from rulebase.api.contexts import Question, clarify, explore, reduce
    from rulebase.api.contrast import contrast
    from rulebase.api.make import diff, load, merge, mine, prune, updating
    from rulebase.api.model import Model
    from rulebase.api.predicting import matches, predictors
    from rulebase.render.diagrams.diagram import diagram
    from rulebase.render.exports import export, export_context
    from rulebase.render.mlxtend import to_mlxtend
    from rulebase.render.page.report import report
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"rulebase.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'rulebase' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
