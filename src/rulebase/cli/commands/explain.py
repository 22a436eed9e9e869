import rulebase
from rulebase._core.errors import InputError
from rulebase.cli.options import Antecedent, Consequent, ModelFile
from rulebase.cli.results import Result
from rulebase.render.terminal import tables, words
from rulebase.render.terminal.layout import BLANK, Paragraph, heading, hint


def explain(path: ModelFile, *, antecedent: Antecedent = None, consequent: Consequent = None) -> Result:
    """Show a rule's measures, and the basis rules that it follows from.

    Repeat --if and --then for several items.
    """
    if not consequent:
        raise InputError("Name the rule, such as --if jam --then bread.")
    model = rulebase.load(path)
    rule, steps = model.explain(antecedent or [], consequent)
    view = [*heading(" ".join(words.rule(rule.row(0, named=True)))), tables.measures_of_rule(rule)]
    if steps.is_empty():
        return [*view, BLANK, Paragraph(f"It is below the min count of {model.min_count:,}, so no basis holds it.")]
    view += [*heading("It follows from the compact basis by"), tables.rules(steps)]
    return view + (hint("Their confidences multiply to the rule's.") if steps.height > 1 else [])
