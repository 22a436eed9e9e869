"""The tools of formal concept analysis."""

import csv
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rulebase
from rulebase._core.messages import InputError, counted, notices
from rulebase.cli.options import ROWS_SHOWN, Earlier, ModelFile, Option, Output, Top, output_option, switch
from rulebase.cli.results import Result, exported
from rulebase.cli.status import say
from rulebase.cli.targets import STANDARD_STREAM
from rulebase.render.terminal import tables, words
from rulebase.render.terminal.layout import BLANK, Paragraph, Row, TextTable, View, heading, hint

if TYPE_CHECKING:
    from rulebase import Model, Question
    from rulebase.api.contexts import Answer
    from rulebase.data.items import Label


def diagram(
    path: ModelFile,
    *,
    output: Annotated[Path, output_option("The file to write: .svg, .dot, or .tex for TikZ.")],
    earlier: Earlier = None,
    top: Annotated[int | None, Option("N", "Draw only the N most frequent concepts.", min=1)] = None,
    stable: Annotated[int | None, Option("N", "Draw only the N most stable concepts.", min=1)] = None,
    around: Annotated[list[str] | None, Option("ITEM", "Draw around these items' concept. Repeatable.")] = None,
    depth: Annotated[int, Option("N", "How many steps --around reaches.", min=1)] = 1,
    style: Annotated[str | None, Option("NAME", "textbook (the default for contexts) or boxes.")] = None,
) -> Result:
    """Draw the concept lattice, or a part of it."""
    from rulebase.render.diagrams.diagram import FORMATS
    from rulebase.render.exports import checked_suffix

    checked_suffix(output, tuple(FORMATS))
    model, old = rulebase.load(path), rulebase.load(earlier) if earlier else None
    drawn = rulebase.diagram(
        model, earlier=old, top=top, stable=stable, around=around or None, depth=depth, style=style
    )
    drawn.save(output)
    notices.info("Wrote the diagram to %s.", output)
    return []


def export(
    path: ModelFile,
    *,
    output: Annotated[Path, output_option("A .cxt file, or a table of ids and items.")],
) -> Result:
    """Write a model's transactions as a formal context."""
    from rulebase.render.exports import WRITERS, checked_suffix

    if output == STANDARD_STREAM or checked_suffix(output, (".cxt", *WRITERS)) != ".cxt":
        return exported(rulebase.load(path).transactions(), output, "transaction")
    _write_context(rulebase.load(path), output)
    return []


def _write_context(model: "Model", output: Path) -> None:
    rulebase.export_context(model, output)
    notices.info("Wrote the formal context to %s.", output)


def reduce(
    path: ModelFile,
    *,
    clarify: Annotated[bool, switch("--clarify", "Only merge equal objects and equal attributes.")] = False,
    output: Annotated[Path | None, output_option("Write the smaller context as .cxt.")] = None,
    top: Top = None,
) -> Result:
    """Clarify and reduce a context, and show what was merged or dropped.

    The lattice keeps its shape. The model's file is not changed.
    """
    from rulebase.render.exports import checked_suffix

    if output:
        checked_suffix(output, (".cxt",))
    model = rulebase.load(path)
    smaller, removed = rulebase.clarify(model) if clarify else rulebase.reduce(model)
    if output:
        _write_context(smaller, output)
    if removed.is_empty():
        return [Paragraph(f"The context is {'clarified' if clarify else 'reduced'} already.")]
    left = f"{counted(smaller.n_transactions, 'object')} and {counted(smaller.items().height, 'attribute')}"
    shown = removed.sort("kind", maintain_order=True).head(top or ROWS_SHOWN)
    rows = [Row([kind, status], [words.item(name), *_reason(others)]) for kind, name, status, others in shown.rows()]
    more = hint(f"{shown.height:,} of {removed.height:,} are shown. --top N shows more.")
    return [Paragraph(f"{left} remain."), BLANK, TextTable((), rows), *(more if shown.height < removed.height else [])]


def _reason(others: list[str]) -> list[str]:
    if not others:
        return ["has a cross everywhere"]
    return ["equals" if len(others) == 1 else "is the intersection of", *words.itemset(others)]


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
    notices.info("Added %s to %s.", counted(model.n_transactions - known, "counterexample"), path)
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
