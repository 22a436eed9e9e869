"""Choosing the rules that a person sees, and saying why there are none."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulebase._core.errors import notices, unknown
from rulebase.cli.options import ROWS_SHOWN
from rulebase.cli.results import HOW_TO_GET_ALL
from rulebase.readers.recipe import flag
from rulebase.render.terminal import tables, words
from rulebase.render.terminal.layout import BLANK, Paragraph, View, heading, hint

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase import Model

Query = Mapping[str, Any]
_NOT_FILTERS = ("basis", "by", "top", "measures", "max_size", "base_rates")


def whole_listing(model: "Model", query: Query) -> "DataFrame":
    if (rules := model.rules(**query)).is_empty():
        notices.warning("%s", why_no_rules(model, query))
    return rules


def best_rules(model: "Model", query: Query) -> "DataFrame":
    """The highlights, unless the query asks for a ranking of its own."""
    options = {name: value for name, value in query.items() if value is not None}
    top = options.pop("top", ROWS_SHOWN)
    if options.setdefault("base_rates", False) or options.get("by"):
        rules = model.rules(top=top, **options)
    else:
        rules = model.highlights(top, **options)
    # Interest only orders the default view; as a column it would crowd out the rule.
    named = [query.get("by"), *(name for key in ("measures", "at_least", "at_most") for name in query.get(key, ()))]
    return rules if "interest" in named else rules.drop("interest", strict=False)


def rules_view(model: "Model", query: Query, how_to_get_all: str = HOW_TO_GET_ALL) -> View:
    rules = best_rules(model, query)
    if rules.is_empty():
        return [BLANK, Paragraph(why_no_rules(model, query))]
    ranking = f"by {query['by']}" if query.get("by") else "to read first"
    view = [*heading(f"Rules {ranking}, from the {query['basis']} basis"), tables.rules(rules)]
    return view + only_the_best(rules, query, how_to_get_all)


def only_the_best(rules: "DataFrame", query: Query, how_to_get_all: str = HOW_TO_GET_ALL) -> View:
    is_all = rules.height < (query.get("top") or ROWS_SHOWN)
    return [] if is_all else hint(f"Only the best {rules.height:,} are shown. {how_to_get_all}")


def why_no_concepts(model: "Model") -> str:
    if not model.n_transactions:
        return "The model holds no transactions. Add some with: rulebase add MODEL FILE"
    return f"The min count of {model.min_count:,} is above the number of transactions. Lower it."


def why_no_rules(model: "Model", query: Query, purpose: str = "links items") -> str:
    if not model.n_transactions or not model.n_concepts:
        return f"No rules. {why_no_concepts(model)}"
    lower = "a lower --min-count or --min-support (see rulebase threshold)"
    for item in (item for key in ("has", "antecedent_has", "consequent_has") for item in query.get(key, ())):
        if (count := model.count([item])) < model.min_count:
            return f"No rules: {item!r} is in {words.counted(count, 'transaction')} only. It needs {lower}."
    advice = [f"try {lower}"] if model.min_count > 1 else []
    if query["basis"] in ("generic", "duquenne-guigues"):
        advice.insert(0, "try --basis compact, which has inexact rules too")
    if filters := [flag(name) for name, value in query.items() if name not in _NOT_FILTERS and value is not None]:
        cause = f"{purpose} and passes the filters"
        advice.insert(0, f"loosen {' or '.join(filters)}")
        advice += ["try --basis all, which lists every rule"] if query["basis"] != "all" else []
    else:
        cause = f"{purpose} at min count {model.min_count:,}"
    remedy = ", or ".join(advice) or "check that the data was read as transactions of several items"
    return f"No rule of the {query['basis']} basis {cause}. {remedy[0].upper()}{remedy[1:]}."


def known_items(model: "Model", items: list[str] | None) -> list[str]:
    """The library counts an unknown item as absent. Typed by a person, it is a slip."""
    names = dict.fromkeys(str(name) for column in model.items().select("item", "label") for name in column)
    for item in items or ():
        if item not in names:
            raise unknown("item", item, names)
    return items or []
