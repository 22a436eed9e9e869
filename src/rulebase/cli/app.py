"""The table of commands, and the one place where errors become messages."""

from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from rulebase._core.errors import RulebaseError, advice_on_lengths
from rulebase._core.spelling import for_command
from rulebase.cli.groups import with_groups_spread
from rulebase.cli.results import Result, deliver
from rulebase.cli.status import reporting, say

# Each is the function of that name in the module of that name in `commands`.
COMMANDS = {
    "Build and update": ("mine", "add", "remove", "threshold", "reading", "merge"),
    "Read": ("rules", "itemsets", "concepts", "info", "diff", "contrast"),
    "Ask": ("count", "transactions", "explain", "recommend", "score"),
    "Formal contexts": ("reduce", "explore"),
    "Rows in a folder": ("parts", "prune"),
    "Hand on": ("report", "diagram", "export"),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rulebase {version('rulebase')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Association rules that stay exact, few and current while the data changes.

    Start with: rulebase mine FILE --save MODEL
    """


def _delivering(command: Callable[..., Result]) -> Callable[..., int]:
    """Results are printed once the progress line has gone."""

    @wraps(command)
    def run_and_deliver(**options: Any) -> int:
        with reporting(with_progress=not hasattr(command, "is_interactive")):
            result = command(**options)
        return deliver(result)

    return run_and_deliver


def build_app() -> typer.Typer:
    app = typer.Typer(callback=_root, add_completion=False, context_settings={"help_option_names": ["--help", "-h"]})
    for panel, names in COMMANDS.items():
        for name in names:
            command = getattr(import_module(f"rulebase.cli.commands.{name}"), name)
            app.command(rich_help_panel=panel)(_delivering(with_groups_spread(command)))
    return app


def run(arguments: Sequence[str] | None) -> int:
    """Run one command line, and give its exit status.

    None stands for the process's own arguments. Only then does Typer expand `*.csv` on Windows, whose shells do not.
    """
    command = typer.main.get_command(build_app())
    try:
        with for_command():
            return command.main(arguments, "rulebase", standalone_mode=False) or 0
    except typer.TyperException as error:
        with for_command():
            if lengths := advice_on_lengths(getattr(error, "option_name", "")):
                return _fail(f"{error.message}. {lengths}", error.exit_code)
        context = getattr(error, "ctx", None)
        advice = f" (see {context.command_path} --help)." if context else "."
        return _fail(error.format_message().rstrip(".") + advice, error.exit_code)
    except RulebaseError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Raise the threshold, filter the rules, or leave out long rows with --max-items.")


def _fail(message: str, status: int = 1) -> int:
    say(f"Error: {message}", "red")
    return status
