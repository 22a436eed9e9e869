"""From data as people have it to `Transactions`.

A *format* turns a file into cells, *sniffing* settles a `Plan` from the first of them, and a *layout* follows the
plan and never guesses. All three are imported on first use, so that a `Plan` costs neither Numba nor Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rulebase.readers.options import ReadingOptions
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import Plan, check_alike

__all__ = ["Plan", "Reading", "ReadingOptions", "check_alike", "expand_paths", "read", "read_table"]

if TYPE_CHECKING:
    from rulebase.readers.reading import Reading, read
    from rulebase.readers.typed import read_table
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{'typed' if name == 'read_table' else 'reading'}"), name)
