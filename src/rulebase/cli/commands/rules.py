"""The commands that show rules."""

from pathlib import Path
from typing import Annotated

import rulebase
from rulebase._core.messages import InputError, notices
from rulebase.cli.listing import best_rules, rules_for_file, rules_view, why_no_rules
from rulebase.cli.options import (
    LEAST_CONFIDENCE,
    Alpha,
    Antecedent,
    Consequent,
    DataFiles,
    Earlier,
    ModelFile,
    Option,
    Output,
    RuleOptions,
    Top,
    output_option,
    switch,
)
from rulebase.cli.results import Result, exported, only_the_best
from rulebase.cli.targets import data_files
from rulebase.readers.options import ReadingOptions
from rulebase.render.terminal import tables, words
from rulebase.render.terminal.layout import BLANK, Paragraph, heading, hint


class RankedOptions(RuleOptions, total=False):
    top: Top


class QueryOptions(RankedOptions, total=False):
    alpha: Alpha
    base_rates: Annotated[
        bool | None,
        switch("--base-rates/--no-base-rates", "Inexact rules with an empty antecedent: by default only in files."),
    ]
    between_groups: Annotated[bool, switch("--between-groups", "Findings about the groups themselves.")]


def rules(path: ModelFile, *, query: QueryOptions, output: Output = None) -> Result:
    """Show, filter or export a model's rules.

    It shows the best findings. --output writes the whole compact basis, or with --top the rules of the screen.
    """
    model = rulebase.load(path)
    if output:
        return exported(rules_for_file(model, query, as_on_screen="top" in query), output, "rule")
    return rules_view(model, query)


def explain(path: ModelFile, *, antecedent: Antecedent = None, consequent: Consequent = None) -> Result:
    """Show whether a rule is a finding, its measures, and the basis rules that it follows from.

    Repeat --if and --then for several items.
    """
    from rulebase.api.model import snapshot_of
    from rulebase.render.summary import noun_of, verdict

    if not consequent:
        raise InputError("Name the rule, such as --if jam --then bread.")
    model = rulebase.load(path)
    rule, steps = model.explain(antecedent or [], consequent)
    row, snapshot = rule.row(0, named=True), snapshot_of(model)
    view = heading(" ".join(words.rule(row)))
    view += [] if snapshot.settings.plan.is_context else [Paragraph(verdict(row, noun_of(snapshot))), BLANK]
    view.append(tables.measures_of_rule(rule))
    if steps.is_empty():
        return [*view, BLANK, Paragraph(f"It is below the min count of {model.min_count:,}, so no basis holds it.")]
    view += [*heading("It follows from the compact basis by"), tables.rules(steps)]
    return view + (hint("Their confidences multiply to the rule's.") if steps.height > 1 else [])


def score(
    path: ModelFile, files: DataFiles, *, chosen: RankedOptions, output: Output = None, reading: ReadingOptions
) -> Result:
    """See whether a model's rules, by default the compact basis, hold in other data."""
    files = data_files(files)
    model, query = rulebase.load(path), {"basis": "compact", **chosen}
    if output:
        return exported(model.score(files, rules_for_file(model, query), **reading), output, "rule")
    scores = model.score(files, best_rules(model, query), **reading)
    if scores.is_empty():
        return [Paragraph(why_no_rules(model, query))]
    view = [*heading("Figures in the model → in the other data"), tables.scores(scores)]
    return view + only_the_best(scores.height, chosen.get("top"))


def report(
    path: ModelFile,
    *,
    output: Annotated[Path, output_option("The .html file to write.")],
    earlier: Earlier = None,
    title: Annotated[str | None, Option("TEXT", "The page's title.")] = None,
    basis: Annotated[str | None, Option("NAME", "Open the table with this basis, and list its exact change.")] = None,
    min_confidence: Annotated[str | None, LEAST_CONFIDENCE] = None,
    max_rules: Annotated[int, Option("N", "The most rules that the page holds.", min=1)] = 100_000,
) -> Result:
    """Write a page to explore the rules in a browser, offline."""
    from rulebase.render.exports import checked_suffix

    checked_suffix(output, (".html", ".htm"))
    model, old = rulebase.load(path), rulebase.load(earlier) if earlier else None
    rulebase.report(
        model, output, earlier=old, title=title, max_rules=max_rules, basis=basis, min_confidence=min_confidence or 0
    )
    notices.info("Wrote the report to %s.", output)
    return []
