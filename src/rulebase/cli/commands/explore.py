import csv
import sys
from typing import TYPE_CHECKING

import rulebase
from rulebase._core.errors import InputError, notices
from rulebase.cli.options import ModelFile, Output
from rulebase.cli.results import Result, exported
from rulebase.cli.status import interactive, say
from rulebase.render.terminal import tables, words
from rulebase.render.terminal.layout import Paragraph, View, heading

if TYPE_CHECKING:
    from rulebase import Model, Question
    from rulebase.api.exploration import Answer
    from rulebase.data.items import Label


@interactive
def explore(path: ModelFile, *, output: Output = None) -> Result:
    """Ask whether each implication of a context holds, and add the counterexamples that you give.

    Each counterexample is saved at once, so you can stop at any question.
    """
    with rulebase.updating(path) as model:
        known = saved = model.n_transactions

        def ask(question: "Question") -> "Answer":
            nonlocal saved
            if model.n_transactions > saved:
                model.save(path)
                saved = model.n_transactions
            try:
                return _answer(question, model)
            except EOFError:
                return False

        accepted = rulebase.explore(model, ask)
    notices.info("Added %s to %s.", words.counted(model.n_transactions - known, "counterexample"), path)
    view = [*heading("The implications that you accepted"), tables.rules(accepted["antecedent", "consequent", "count"])]
    shown: View = view if accepted.height else [Paragraph("You accepted no implication.")]
    return exported(accepted, output, "implication", shown) if output else shown


def _reply(prompt: str) -> str:
    say(prompt, "bold")
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()


def _answer(question: "Question", model: "Model") -> "Answer":
    premise, conclusion = (" ".join(words.itemset(side)) for side in (question.premise, question.conclusion))
    subject = f"every object with {{{premise}}}" if question.premise else "every object"
    while True:
        match _reply(f"Does {subject} have {{{conclusion}}}? [y]es, [n]o or [q]uit").lower():
            case "y" | "yes":
                return True
            case "q" | "quit":
                return False
            case "n" | "no":
                name = _new_name(model)
                if (attributes := _attributes(question)) is not None:
                    return {name: attributes} if name else attributes
            case _:
                say("Answer y, n or q.", "red")


def _new_name(model: "Model") -> str:
    while (name := _reply("Name a counterexample:")) in model.transactions()["id"].cast(str):
        say(f"The context has an object named {name!r} already.", "red")
    return name


def _attributes(question: "Question") -> "list[Label] | None":
    """Those of a counterexample, or None to go back to the question."""
    others = {str(each): each for each in question.attributes if each not in question.premise}
    say(f"The other attributes are: {' '.join(words.itemset(list(others)))}")
    while (reply := _reply("Which of them does it have? Separate them by commas, or type ? to go back:")) != "?":
        typed = filter(None, map(str.strip, next(csv.reader([reply], skipinitialspace=True))))
        try:
            return question.counterexample(others.get(each, each) for each in typed)
        except InputError as error:
            say(str(error), "red")
    return None
