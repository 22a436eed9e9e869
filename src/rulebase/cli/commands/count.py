import rulebase
from rulebase.cli.listing import known_items
from rulebase.cli.options import Items, ModelFile
from rulebase.cli.results import Result
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import facts


def count(path: ModelFile, items: Items = None) -> Result:
    """Count the transactions that hold some items, and show what else they all hold."""
    model = rulebase.load(path)
    items = known_items(model, items)
    number, total = model.count(items), model.n_transactions
    rare = f", below the min count of {model.min_count:,}" if number < model.min_count else ""
    figures = {
        "count": f"{number:,} of {words.counted(total, 'transaction')}{rare}",
        "support": words.figure("support", number / total if total else None),
    }
    closure = words.itemset(model.closure(items)) if number else "all items, since no transaction holds these"
    return [facts({**figures, "closure": closure})]
