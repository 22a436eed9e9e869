from typing import Annotated

import rulebase
from rulebase._core.errors import InputError
from rulebase.cli.listing import known_items
from rulebase.cli.options import Antecedent, Consequent, Items, ModelFile, Output, Top, switch
from rulebase.cli.results import Result, exported, only_part
from rulebase.render.terminal import tables
from rulebase.render.terminal.layout import Paragraph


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
        return [tables.transactions(listed), *only_part(listed.height, found.height, "transaction")]
    if not model.n_transactions:
        return [Paragraph("The model holds no transactions.")]
    if exceptions and model.count(left):
        return [Paragraph("The rule has no exceptions.")]
    return [Paragraph("No transaction holds all of these items. Name fewer.")]
