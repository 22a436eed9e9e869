"""Association rules that stay exact, few and current while the data changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulebase._core.errors import InputError, ModelFileError, RulebaseError, StaleChangeError, TooLargeError

if TYPE_CHECKING:
    from rulebase.api.change import Change
    from rulebase.api.make import diff, load, merge, mine, updating
    from rulebase.api.model import Model
    from rulebase.render.diagram import diagram
    from rulebase.render.exports import export, export_context, to_mlxtend
    from rulebase.render.report import report

__all__ = [
    "Change",
    "InputError",
    "Model",
    "ModelFileError",
    "RulebaseError",
    "StaleChangeError",
    "TooLargeError",
    "diagram",
    "diff",
    "export",
    "export_context",
    "load",
    "merge",
    "mine",
    "report",
    "to_mlxtend",
    "updating",
]
_RENDERERS = {
    "diagram": "diagram",
    "export": "exports",
    "export_context": "exports",
    "report": "report",
    "to_mlxtend": "exports",
}


def __getattr__(name: str) -> Any:
    """Numba and Polars load at first use, so that `rulebase --help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'rulebase' has no attribute {name!r}")
    import_module("rulebase.render.notebook")  # Registers how models and changes display.
    home = f"rulebase.render.{_RENDERERS[name]}" if name in _RENDERERS else "rulebase.api.make"
    globals()[name] = getattr(import_module(home), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
