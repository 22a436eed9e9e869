"""What rulebase says to users: its errors and notices, and how they spell options and amounts.

An option is spelt as the user would type it: `skip_rows=2` in Python, `--skip-rows 2` in the command.
"""

import difflib
import logging
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple, Self

TIME_UNITS = {unit: timedelta(**{f"{unit}s": 1}) for unit in ("day", "hour", "minute", "second", "microsecond")}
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


def listing(names: Iterable[object], most: int = 30) -> str:
    texts = [f"{text:.59}…" if len(text) > 60 else text or "(unnamed)" for text in map(str, names)]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def window_text(window: int | timedelta, noun: str = "transaction") -> str:
    if isinstance(window, int):
        return counted(window, noun)
    return next(counted(window // size, unit) for unit, size in TIME_UNITS.items() if not window % size)


notices = logging.getLogger("rulebase")


class RulebaseError(Exception):
    """A mistake or a refusal. Its message says what to do."""


class InputError(RulebaseError, ValueError):
    """The data or an option is not usable."""


class Offer(NamedTuple):
    """One way to read data: its options, what they are for, and the first transactions that they give."""

    options: Mapping[str, object]
    purpose: str
    transactions: Sequence[Sequence[str]] = ()


class AmbiguousError(InputError):
    """The data can be read in several ways. After its first line, the message has one for each of the `offers`."""

    offers: Sequence[Offer] = ()

    @classmethod
    def among(cls, offers: Sequence[Offer], subject: str = "This", last_line: str = "") -> Self:
        lines = [f"{subject} can be read in more than one way. Pass one of these:"]
        for options, purpose, transactions in offers:
            start = f", starting with {listing(map(repr, transactions[0]), 3)}" if transactions else ""
            lines.append(f"  {all_spelt(**options)} for {purpose}{start}")
        # A heading may hold a line break, and is found without it too.
        error = cls("\n".join(line.replace("\n", " ") for line in [*lines, last_line] if line))
        error.offers = offers
        return error


class ModelFileError(RulebaseError, ValueError):
    """A model file cannot be read or written."""


class TooLargeError(RulebaseError):
    """The size guard stopped a search or a listing."""


class LimitExceededError(Exception):
    """A search passed the size that its caller allows. The caller turns this into advice."""


def advice_on_lengths(option: str) -> str:
    """For other tools' `max_len`. The nearest of our names is `max_items`, which would drop transactions."""
    if not (match := re.fullmatch(r"-*(min|max)[-_]?len(gth)?", option)):
        return ""
    sides = " and ".join(spelt(f"{match[1]}_{side}") for side in ("antecedent", "consequent"))
    return f"Lengths are limited in a listing: by {sides} for rules, and {spelt(match[1] + '_length')} for itemsets."


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones."""
    if kind == "option" and (advice := advice_on_lengths(str(name))):
        return InputError(f"Unknown option {name!r}. {advice}")
    names = [str(each) for each in known]
    if len(names) <= 12:
        advice = f"Choose from: {', '.join(names)}." if names else "There are none."
    else:
        advice = "No name is close to it."
    folded = {each.casefold(): each for each in names}
    wanted = str(name).casefold()
    nearest = difflib.get_close_matches(wanted, folded, n=3) or [each for each in folded if wanted in each][:3]
    if nearest:
        suggestion = f"Did you mean {' or '.join(repr(folded[each]) for each in nearest)}?"
        advice = f"{suggestion} {advice}" if len(names) <= 12 else suggestion
    return InputError(f"Unknown {kind} {name!r}. {advice}")
