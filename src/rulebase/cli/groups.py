"""Options that travel together. Typer knows only flat parameters, so a group is spread out for it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

_Result = TypeVar("_Result")


@dataclass
class Group:
    """A dataclass whose fields are Typer options."""

    def given(self) -> dict[str, Any]:
        """The options that have a value, as keywords for the library."""
        return {name: value for name, value in vars(self).items() if value not in (None, [])}


def with_groups_spread(command: Callable[..., _Result]) -> Callable[..., _Result]:
    """The command with the fields of each `Group` parameter in that parameter's place."""
    groups = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(kind := parameter.annotation, type) and issubclass(kind, Group):
            groups[name] = kind, inspect.signature(kind).parameters
            parameters += groups[name][1].values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def spread(**options: Any) -> _Result:
        built = {name: kind(**{each: options.pop(each) for each in fields}) for name, (kind, fields) in groups.items()}
        return command(**options, **built)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    spread.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread
