"""A function with annotated parameters as a Click command.

Typer does this too, but loading it takes a fifth of a short run.
"""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin, is_typeddict

import click

from rulebase._core.messages import flag
from rulebase.cli.options import Option, as_keywords
from rulebase.cli.targets import PathType
from rulebase.readers.options import Spec
from rulebase.rules.filters import FilterHelp, Items, MeasureBounds, Names

_FILTERS = "Filters (items, groups, columns and bounds are repeatable)"


def _parameters(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    """The function's parameters, with the described keys of each `TypedDict` in its place."""
    for parameter in inspect.signature(function).parameters.values():
        if not is_typeddict(parameter.annotation):
            yield parameter
            continue
        for name, annotation in parameter.annotation.__annotations__.items():
            if get_origin(annotation) is Annotated:
                yield parameter.replace(name=name, annotation=_as_option(name, *get_args(annotation)), default=None)


def _as_option(name: str, kind: Any, described: Option | Spec | FilterHelp) -> Any:
    """The library's keywords take many types, of which the command offers one."""
    if isinstance(described, Spec):
        names = () if described.metavar else (f"--{name}/--no-{name}",)
        kind = list[str] if described.is_repeatable else {"": bool, "N": int}.get(described.metavar, str)
        help_ = described.help + " Repeatable." * described.is_repeatable
        return Annotated[kind, Option(described.metavar, help_, "Reading", names)]
    if kind in (Items, Names, MeasureBounds):
        kind = list[str]
    return Annotated[kind, Option(*described, _FILTERS) if isinstance(described, FilterHelp) else described]


def called(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """Call the function with the values that Click found, each in its group."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if is_typeddict(group := parameter.annotation):
            given = {key: values[key] for key in group.__annotations__ if values.get(key) is not None}
            arguments[name] = as_keywords(given)
        else:
            arguments[name] = values[name]
    return function(**arguments)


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
    if described.min is not None:
        settings["type"] = click.IntRange(described.min)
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
                panels.setdefault(described.panel, []).append(parameter.get_help_record(ctx) or ("", ""))
            else:
                panels["Arguments"].append((described.metavar, described.help))
        panels["Options"].append(("-h, --help", "Show this message and exit."))
        for title, lines in panels.items():
            if lines:
                with formatter.section(title):
                    formatter.write_dl(lines, col_max=34)
