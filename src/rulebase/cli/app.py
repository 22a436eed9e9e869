"""The table of commands, and the one place where errors become messages."""

import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import click

from rulebase._core.messages import AmbiguousError, RulebaseError, advice_on_lengths, all_spelt, for_command, unknown
from rulebase.cli.asking import chosen
from rulebase.cli.interrupt import status_after
from rulebase.cli.results import Result, deliver
from rulebase.cli.signatures import Command, called
from rulebase.cli.status import reporting, say
from rulebase.cli.targets import check_outputs
from rulebase.readers.addresses import without_urls

# Under each title of the help, the commands with their modules in `commands`. Each is the function of its name.
COMMANDS = {
    "Build and update": {
        "mine": "making",
        "add": "updating",
        "remove": "updating",
        "threshold": "updating",
        "reading": "updating",
        "merge": "making",
    },
    "Read": {
        "rules": "rules",
        "itemsets": "queries",
        "concepts": "queries",
        "info": "upkeep",
        "diff": "updating",
        "contrast": "updating",
    },
    "Ask": {
        "count": "queries",
        "transactions": "queries",
        "explain": "rules",
        "trend": "queries",
        "predictors": "predicting",
        "recommend": "predicting",
        "score": "rules",
    },
    "Formal contexts": {"reduce": "contexts", "explore": "contexts"},
    "Rows in a folder": {"parts": "upkeep", "prune": "upkeep"},
    "Hand on": {"report": "rules", "diagram": "contexts", "export": "contexts"},
    "Set up": {"compile": "upkeep"},
}
_MODULES = {name: module for commands in COMMANDS.values() for name, module in commands.items()}
# These ask questions, over which no progress line may be drawn.
_INTERACTIVE = {"explore"}
# A shorter run needs no progress line.
_QUIET_SECONDS = 1.5


def _run_and_deliver(command: Callable[..., Result], **values: Any) -> int:
    """Results are printed once the progress line has gone."""
    answers: dict[str, object] = {}
    while True:
        try:
            with reporting(progress_after=None if command.__name__ in _INTERACTIVE else _QUIET_SECONDS):
                check_outputs()
                result = called(command, values | answers)
            return deliver(result)
        except AmbiguousError as question:
            can_answer = all(offer.options.keys() <= values.keys() for offer in question.offers)
            if not (can_answer and sys.stdin.isatty() and sys.stderr.isatty() and (offer := chosen(question))):
                raise
            answers |= offer.options
            say(f"Next time, pass {all_spelt(**answers)}", "bold")


class _Commands(click.Group):
    """Only the module of the command that is run is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Command:
        if cmd_name not in _MODULES:
            ctx.fail(str(unknown("command", cmd_name, _MODULES)))
        function = getattr(import_module(f"rulebase.cli.commands.{_MODULES[cmd_name]}"), cmd_name)
        return Command(function, partial(_run_and_deliver, function))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.get_command(ctx, name).get_short_help_str(200)) for name in names])


@click.group(cls=_Commands, context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120})
@click.version_option(package_name="rulebase", message="rulebase %(version)s")
def _root() -> None:
    """Association rules that stay exact, few and current while the data changes.

    Start with: rulebase mine FILE --save MODEL
    """


def run(arguments: Sequence[str] | None) -> int:
    """Run one command line, and give its exit status.

    None stands for the process's own arguments. Only then does Click expand `*.csv` on Windows, whose shells do not.
    """
    try:
        with for_command():
            return _root.main(arguments, "rulebase", standalone_mode=False) or 0
    except click.UsageError as error:
        with for_command():
            if lengths := advice_on_lengths(getattr(error, "option_name", "")):
                return _fail(f"{error.message.rstrip('.')}. {lengths}", error.exit_code)
        advice = f" (see {error.ctx.command_path} --help)." if error.ctx else "."
        return _fail(error.format_message().rstrip(".") + advice, error.exit_code)
    except click.Abort:
        return status_after(signal.SIGINT)
    except AmbiguousError as error:
        first, *offers = str(error).split("\n")
        status = _fail(first)
        for offer in offers:
            say(offer)
        return status
    except RulebaseError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Raise the threshold, filter the rules, or leave out long rows with --max-items.")


def _fail(message: str, status: int = 1) -> int:
    say(f"Error: {without_urls(message)}", "red")
    return status
