"""Choosing the rules that a person sees, and saying why there are none."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulebase._core.messages import counted, flag, notices
from rulebase.cli.options import ROWS_SHOWN
from rulebase.cli.results import HOW_TO_GET_ALL, only_the_best
from rulebase.render.terminal import tables
from rulebase.render.terminal.layout import BLANK, Paragraph, View, heading

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase import Model

Keywords = Mapping[str, Any]
_NOT_FILTERS = ("basis", "by", "top", "measures", "max_size", "base_rates", "alpha", "between_groups")


def with_basis(model: "Model", query: Keywords, is_whole: bool = False) -> Keywords:
    """With no basis named, people see findings, unless the query is about something that findings never are."""
    from rulebase.api.model import snapshot_of
    from rulebase.rules.highlights import first_basis
    from rulebase.stats.measures import FINDINGS_ONLY, WHERE_KNOWN

    if "basis" in query:
        return query
    if {"alpha", "between_groups", *FINDINGS_ONLY, *WHERE_KNOWN}.intersection([*query, *_named_measures(query)]):
        return {**query, "basis": "findings"}
    several_right = query.get("min_consequent", 0) > 1 or len(query.get("consequent_has", ())) > 1
    is_exact = is_whole or query.get("by") or query.get("base_rates") or several_right
    return {**query, "basis": "compact" if is_exact else first_basis(snapshot_of(model))}


def _named_measures(query: Keywords) -> list[str]:
    named = [name for key in ("measures", "at_least", "at_most") for name in query.get(key, ())]
    named += ["lift"] * ("min_lift" in query) + ([query["by"]] if query.get("by") else [])
    return list(dict.fromkeys(named))


def rules_for_file(model: "Model", query: Keywords, as_on_screen: bool = False) -> "DataFrame":
    """The rules for a file: all, or those that the screen would show."""
    query = with_basis(model, query, is_whole=not as_on_screen)
    rules = _best(model, query) if as_on_screen else model.rules(**query)
    if rules.is_empty():
        notices.warning("%s", why_no_rules(model, query))
    return rules


def _has_own_ranking(query: Keywords) -> bool:
    """Any ranking but by worth lists rules as they come, and does not sum them up."""
    return query.get("by") not in (None, "worth")


def _best(model: "Model", query: Keywords) -> "DataFrame":
    options = dict(query)
    top = options.pop("top", ROWS_SHOWN)
    if options.setdefault("base_rates", False) or _has_own_ranking(query):
        return model.rules(top=top, **options)
    return model.highlights(top, **options)


def best_rules(model: "Model", query: Keywords) -> "DataFrame":
    # Interest only orders the default view; as a column it would crowd out the rule.
    return _best(model, query).drop({"interest"} - set(_named_measures(query)), strict=False)


def rules_view(model: "Model", query: Keywords, how_to_get_all: str = HOW_TO_GET_ALL) -> View:
    query = with_basis(model, query)
    are_findings = query["basis"] == "findings"
    if are_findings and not _has_own_ranking(query):
        return _findings_view(model, query)
    rules = best_rules(model, query)
    if rules.is_empty():
        return [BLANK, Paragraph(why_no_rules(model, query))]
    ranking = f"by {query['by']}" if query.get("by") else "to read first"
    title = f"Findings {ranking}" if are_findings else f"Rules {ranking}, from the {query['basis']} basis"
    return [*heading(title), tables.rules(rules), *only_the_best(rules.height, query.get("top"), how_to_get_all)]


def _findings_view(model: "Model", query: Keywords) -> View:
    from rulebase.api.model import snapshot_of
    from rulebase.render.summary import summary_of
    from rulebase.rules.query import Query

    top = query.get("top", ROWS_SHOWN)
    summary = summary_of(snapshot_of(model), top, Query.of(**query), _named_measures(query))
    if not summary.entries:
        return [BLANK, *map(Paragraph, [why_no_rules(model, query), *summary.notes[1:], *summary.advice[1:]])]
    more = "--top N shows more, and " if len(summary.entries) == top else ""
    advice = [f"{more}--basis findings --output FILE writes all."] * summary.has_more + summary.advice
    closing = [Paragraph(line, "dim") for line in summary.notes + advice]
    return tables.findings(summary) + ([BLANK, *closing] if closing else [])


def why_no_concepts(model: "Model") -> str:
    if not model.n_transactions:
        return "The model holds no transactions. Add some with: rulebase add MODEL FILE"
    return f"The min count of {model.min_count:,} is above the number of transactions. Lower it."


def why_no_rules(model: "Model", query: Keywords, purpose: str = "links items") -> str:
    from rulebase.api.model import snapshot_of
    from rulebase.render.summary import how_to_list_rules, nothing_stands_out
    from rulebase.rules.query import Query

    if not model.n_transactions or not model.n_concepts:
        return f"No rules. {why_no_concepts(model)}"
    filters = [flag(name) for name in query if name not in _NOT_FILTERS]
    lower = "a lower --min-count or --min-support (see rulebase threshold)"
    is_for_findings, snapshot = query["basis"] == "findings", snapshot_of(model)
    can_hide = not is_for_findings or (snapshot.settings.threshold.kind != "auto" and not query.get("between_groups"))
    required = [item for key in ("has", "antecedent_has", "consequent_has") for item in query.get(key, ())]
    for item in required if can_hide else ():
        if (count := model.count([item])) < model.min_count:
            return f"No rules: {item!r} is in {counted(count, 'transaction')} only. It needs {lower}."
    if is_for_findings:
        among = f" among the rules that pass the filters. Loosen {' or '.join(filters)}" if filters else ""
        return f"{nothing_stands_out(snapshot, Query.of(**query), among)} {how_to_list_rules()}"
    cause = f"{purpose} and passes the filters" if filters else f"{purpose} at min count {model.min_count:,}"
    advice = [f"loosen {' or '.join(filters)}"] if filters else []
    if query["basis"] != "all" and (filters or query["basis"] != "compact"):
        advice.append("try --basis all, which lists every rule")
    advice += [f"try {lower}"] if model.min_count > 1 else []
    remedy = ", or ".join(advice) or "check that the data was read as transactions of several items"
    return f"No rule of the {query['basis']} basis {cause}. {remedy[0].upper()}{remedy[1:]}."


def known_items(model: "Model", items: list[str] | None) -> list[str]:
    """The library counts an unknown item as absent. Typed by a person, it is a slip."""
    from rulebase.api.model import snapshot_of

    snapshot_of(model).vocabulary.codes(items or ())
    return items or []
