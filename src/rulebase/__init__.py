"""Association rules that stay exact, few and current while the data changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulebase.errors import InputError, ModelFileError, RulebaseError, StaleChangeError, TooLargeError

if TYPE_CHECKING:
    from rulebase.api import diff, load, merge, mine, updating
    from rulebase.change import Change
    from rulebase.model import Model

__all__ = [
    "Change",
    "InputError",
    "Model",
    "ModelFileError",
    "RulebaseError",
    "StaleChangeError",
    "TooLargeError",
    "diff",
    "load",
    "merge",
    "mine",
    "updating",
]


def __getattr__(name: str) -> Any:
    """Numba and Polars load at first use, so that `rulebase --help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'rulebase' has no attribute {name!r}")
    globals()[name] = getattr(import_module("rulebase.api"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
