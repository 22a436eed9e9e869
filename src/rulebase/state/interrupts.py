"""Ctrl-C always arrives as KeyboardInterrupt.

Polars and Numba call back into Python, and an interrupt that strikes there is dropped or turned into another error.
So the handler also notes that it has run.
"""

# `signal` wraps this module at ten times the cost, which a stream would feel.
import _signal  # type: ignore[import-not-found]
import threading
from collections.abc import Callable
from functools import wraps
from signal import default_int_handler
from typing import NoReturn, ParamSpec, TypeVar

from rulebase._core.forks import refuse_in_forked_child

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_is_pending = False


def _interrupt(*_: object) -> NoReturn:
    global _is_pending
    _is_pending = True
    raise KeyboardInterrupt


def raise_if_interrupted() -> None:
    """For the last moment at which work can still be dropped."""
    if _is_pending and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


def interruptible(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For each public call that uses Polars or Numba. It also refuses a forked child, in which the call would hang.

    A program's own handler is left alone, and so are threads that get no signals.
    """

    @wraps(function)
    def guarded(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        global _is_pending
        refuse_in_forked_child()
        is_ours = _signal.getsignal(_signal.SIGINT) is default_int_handler
        if not is_ours or threading.get_ident() != threading.main_thread().ident:
            return function(*arguments, **options)
        try:
            _is_pending = False
            _signal.signal(_signal.SIGINT, _interrupt)
            return function(*arguments, **options)
        finally:
            _signal.signal(_signal.SIGINT, default_int_handler)
            if _is_pending:
                _is_pending = False
                raise KeyboardInterrupt from None

    return guarded
