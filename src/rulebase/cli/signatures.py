"""A function with annotated parameters as a Click command.

Typer does this too, but loading it takes a fifth of a short run.
"""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import click

from rulebase._core.spelling import flag
from rulebase.cli.options import Option, OptionGroup
from rulebase.cli.targets import PathType


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and issubclass(parameter.annotation, OptionGroup)


def _parameters(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    """The function's parameters, with the fields of each `OptionGroup` in its place."""
    for parameter in inspect.signature(function).parameters.values():
        yield from _parameters(parameter.annotation) if _is_group(parameter) else [parameter]


def called(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """Call the function with the values that Click found, each in its group."""
    parameters = inspect.signature(function).parameters
    return function(
        **{
            name: called(each.annotation, values) if _is_group(each) else values[name]
            for name, each in parameters.items()
        }
    )


def _as_click(parameter: inspect.Parameter) -> click.Parameter:
    kind, described = get_args(parameter.annotation)
    if get_origin(kind) is UnionType:
        (kind,) = set(get_args(kind)) - {NoneType}
    is_list, required = get_origin(kind) is list, parameter.default is parameter.empty
    kind = get_args(kind)[0] if is_list else kind
    writes = described.writes if isinstance(described, Option) else None
    settings: dict[str, Any] = {"required": required, "type": PathType(writes) if kind is Path else kind}
    if is_list:
        settings["callback"] = lambda _context, _parameter, values: list(values) or None
    elif not required:
        settings["default"] = parameter.default
    if not isinstance(described, Option):
        metavar = described.metavar + "..." * is_list
        return click.Argument(
            [parameter.name], nargs=-1 if is_list else 1, metavar=metavar if required else f"[{metavar}]", **settings
        )
    if described.least is not None:
        settings["type"] = click.IntRange(described.least)
    if kind is bool:
        settings["is_flag"] = True
    return click.Option(
        [parameter.name, *(described.names or [flag(parameter.name)])],
        multiple=is_list,
        metavar=described.metavar,
        help=described.help,
        show_default=kind is not bool,
        **settings,
    )


class Command(click.Command):
    """Its help lists the arguments, and then the options panel by panel."""

    def __init__(self, function: Callable[..., object], callback: Callable[..., int]) -> None:
        parameters = list(_parameters(function))
        self._described = [get_args(each.annotation)[1] for each in parameters]
        super().__init__(function.__name__, None, callback, list(map(_as_click, parameters)), inspect.getdoc(function))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        panels: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter, described in zip(self.params, self._described, strict=True):
            if isinstance(described, Option):
                panels.setdefault(described.panel or "Options", []).append(parameter.get_help_record(ctx) or ("", ""))
            else:
                panels["Arguments"].append((described.metavar, described.help))
        panels["Options"].append(("-h, --help", "Show this message and exit."))
        for title, lines in panels.items():
            if lines:
                with formatter.section(title):
                    formatter.write_dl(lines, col_max=34)
