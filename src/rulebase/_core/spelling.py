"""Options and amounts in messages.

An option is spelt as the user would type it: `skip_rows=2` in Python, `--skip-rows 2` in the command.
"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

_for_command = False


@contextmanager
def for_command(wanted: bool = True) -> Iterator[None]:
    global _for_command
    before, _for_command = _for_command, wanted
    try:
        yield
    finally:
        _for_command = before


def is_for_command() -> bool:
    return _for_command


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelt(name: str, value: object = None) -> str:
    """An option, with its value if one is given. A list stands for an option that the command repeats."""
    if not _for_command:
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is None or isinstance(value, bool):
        return flag(f"no_{name}" if value is False else name)
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag(name)} {shlex.quote(str(each))}" for each in values)


def all_spelt(**options: object) -> str:
    return (" " if _for_command else ", ").join(spelt(name, value) for name, value in options.items())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def window_text(window: int | timedelta, noun: str = "transaction") -> str:
    return counted(window, noun) if isinstance(window, int) else str(window).removesuffix(", 0:00:00")
