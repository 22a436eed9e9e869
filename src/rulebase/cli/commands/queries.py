"""The commands that list, count and follow a model's itemsets and transactions."""

from typing import Annotated, Any

import rulebase
from rulebase._core.messages import InputError, counted
from rulebase.cli.listing import known_items, why_no_concepts
from rulebase.cli.options import ROWS_SHOWN, Antecedent, Consequent, Items, ModelFile, Option, Output, Top, switch
from rulebase.cli.results import HOW_TO_GET_ALL, Result, exported, only_part
from rulebase.render.terminal import tables, words
from rulebase.render.terminal.layout import BLANK, Paragraph, facts, heading, hint


def itemsets(
    path: ModelFile,
    *,
    kind: Annotated[str, Option("NAME", "frequent, closed or maximal.")] = "frequent",
    min_length: Annotated[int, Option("N", "The fewest items in a set.", min=1)] = 1,
    max_length: Annotated[int | None, Option("N", "The most items in a set.", min=1)] = None,
    top: Top = None,
    output: Output = None,
) -> Result:
    """Show or export a model's frequent, closed or maximal itemsets, the commonest first."""
    model, top = rulebase.load(path), top or (None if output else ROWS_SHOWN)
    chosen: Any = kind  # The library checks it.
    frame = model.itemsets(chosen, min_length=min_length, max_length=max_length, top=top)
    if output:
        return exported(frame, output, "itemset")
    if frame.is_empty():
        return [Paragraph(f"No {kind} itemset of that length reaches the min count of {model.min_count:,}.")]
    more = hint(f"Only the commonest {top:,} are shown. {HOW_TO_GET_ALL}") if frame.height == top else []
    return [tables.itemsets(frame), *more]


def concepts(
    path: ModelFile,
    *,
    top: Top = None,
    output: Output = None,
    generators: Annotated[
        bool, switch("--generators/--no-generators", "List each concept's minimal generators.")
    ] = True,
    extents: Annotated[bool, switch("--extents", "List the ids of each concept's transactions.")] = False,
    stability: Annotated[bool, switch("--stability", "Show how well each concept survives lost objects.")] = False,
) -> Result:
    """Show or export a model's concepts, the most frequent first."""
    model, top = rulebase.load(path), top or (None if output else ROWS_SHOWN)
    frame = model.concepts(generators=generators, extents=extents, stability=stability, top=top)
    if output:
        return exported(frame, output, "concept")
    if frame.is_empty():
        return [Paragraph(f"No concepts. {why_no_concepts(model)}")]
    return [tables.itemsets(frame), *only_part(frame.height, model.n_concepts, "concept")]


def count(path: ModelFile, items: Items = None) -> Result:
    """Count the transactions that hold some items, and show what else they all hold."""
    model = rulebase.load(path)
    items = known_items(model, items)
    number, total = model.count(items), model.n_transactions
    rare = f", below the min count of {model.min_count:,}" if number < model.min_count else ""
    figures = {
        "count": f"{number:,} of {counted(total, 'transaction')}{rare}",
        "support": words.figure("support", number / total if total else None),
    }
    closure = words.itemset(model.closure(items)) if number else "all items, since no transaction holds these"
    return [facts({**figures, "closure": closure})]


def trend(
    path: ModelFile,
    items: Items = None,
    *,
    antecedent: Antecedent = None,
    consequent: Consequent = None,
    every: Annotated[str | None, Option("PERIOD", "day, week or month. The default suits the model's span.")] = None,
    top: Top = None,
    output: Output = None,
) -> Result:
    """Show an item or a rule over time, beside what chance would give.

    Two items are taken for a rule. Use --if and --then for a longer one.
    """
    from rulebase.analysis.trend import unit_for
    from rulebase.api.model import snapshot_of

    left, right = (items or []) + (antecedent or []), consequent or []
    if items and len(left) == 2 and not right:
        left, right = left[:1], left[1:]
    model = rulebase.load(path)
    frame = model.trend(left, right, every=every)
    if output:
        return exported(frame, output, "period")
    vocabulary, listed = snapshot_of(model).vocabulary, frame.tail(top or ROWS_SHOWN)
    left, right = (vocabulary.shown.gather(vocabulary.codes(side)).to_list() for side in (left, right))
    subject = words.rule({"antecedent": left, "consequent": right}) if right else words.itemset(left)
    title = heading(f"{' '.join(subject)}, by {unit_for(snapshot_of(model), every)} from {frame['period'][0]}")
    view = [*title, tables.sparklines(frame["count", "expected"]), BLANK, tables.periods(listed)]
    return view + only_part(listed.height, frame.height, "period")


def transactions(
    path: ModelFile,
    items: Items = None,
    *,
    antecedent: Antecedent = None,
    consequent: Consequent = None,
    exceptions: Annotated[bool, switch("--exceptions", "List those in which the rule fails.")] = False,
    top: Top = None,
    output: Output = None,
) -> Result:
    """List the transactions behind an itemset or a rule, or a rule's exceptions."""
    if exceptions and not consequent:
        raise InputError("--exceptions needs a rule, such as --if jam --then bread.")
    model = rulebase.load(path)
    left, right = known_items(model, (items or []) + (antecedent or [])), known_items(model, consequent)
    found = model.transactions(left, without=right) if exceptions else model.transactions(left + right)
    listed = found.head(top or found.height)
    if output:
        return exported(listed, output, "transaction")
    if found.height:
        return [tables.itemsets(listed), *only_part(listed.height, found.height, "transaction")]
    if not model.n_transactions:
        return [Paragraph("The model holds no transactions.")]
    if exceptions and model.count(left):
        return [Paragraph("The rule has no exceptions.")]
    return [Paragraph("No transaction holds all of these items. Name fewer.")]
