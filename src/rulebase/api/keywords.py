"""The keywords of the public functions, as types for editors and as a check with advice."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, get_args

from rulebase._core.messages import unknown
from rulebase.data.thresholds import Share
from rulebase.readers.options import OPTIONS, ReadingOptions
from rulebase.rules.filters import RuleFilters


class _ListingOptions(RuleFilters, ReadingOptions, total=False):
    """Which rules to use, and how to read the data."""

    basis: str
    min_confidence: Share


class RecommendOptions(_ListingOptions, total=False):
    method: str | None


class ScoreOptions(_ListingOptions, total=False):
    top: int | None


@cache
def keywords_of(function: Callable[..., object]) -> list[str]:
    """The names of a function's parameters, with the keys of its `**options: Unpack[...]` in their place."""
    names: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        is_unpacked = parameter.kind is parameter.VAR_KEYWORD
        names += get_args(parameter.annotation)[0].__annotations__ if is_unpacked else [name]
    return [name for name in names if name != "self"]


def checked(function: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, if the function takes them all. A slip is answered with the nearest of all its keywords."""
    for name in options:
        if name not in keywords_of(function):
            raise unknown("option", name, keywords_of(function))
    return dict(options)


def split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reading options, and the others."""
    reading = {name: value for name, value in options.items() if name in OPTIONS}
    return reading, {name: value for name, value in options.items() if name not in reading}
