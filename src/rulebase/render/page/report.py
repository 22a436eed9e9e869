"""The report: one HTML file that needs no network and no Python."""

from rulebase.api.make import diff
from rulebase.api.model import Model, snapshot_of
from rulebase.data.thresholds import Share, exact_share, whole_number
from rulebase.render.changes import change_summary
from rulebase.render.diagrams.diagram import diagram
from rulebase.render.page.data import page_data, rule_list
from rulebase.render.page.templates import filled, program
from rulebase.render.summary import model_summary
from rulebase.rules.query import FINDINGS, Query
from rulebase.state.interrupts import interruptible
from rulebase.state.storage.files import PathLike, replacing

CARDS, _CHANGED_ROWS, _MOST_DRAWN_CONCEPTS = 12, 50, 40


@interruptible
def report(
    model: Model,
    path: PathLike,
    *,
    earlier: Model | None = None,
    title: str | None = None,
    basis: str | None = None,
    min_confidence: Share = 0.0,
    max_rules: int = 100_000,
) -> None:
    """Write a page with the model's findings, rules and lattice, and what changed since an `earlier` model.

    Its table opens with the findings and also holds the compact basis. If a `basis` is named, it opens with that,
    and the news is followed by that basis's exact change. Of a longer list, the page holds the best `max_rules`.

    >>> rulebase.report(shop, "shop.html", title="Shop")
    >>> "<h1>Shop</h1>" in Path("shop.html").read_text("utf-8")
    True
    """
    max_rules, least_share = whole_number("max_rules", max_rules, 1), exact_share("min_confidence", min_confidence)
    model = model.copy()  # Another thread may update the original between two listings.
    snapshot = snapshot_of(model)
    change = None if earlier is None else diff(earlier, model)
    summary = model_summary(model, CARDS, min_confidence)
    whole_basis, findings = basis or "compact", [] if summary.is_context else [FINDINGS]
    bases = dict.fromkeys([whole_basis, *findings] if basis else [*findings, whole_basis])
    queries = (Query.of(name, min_confidence=min_confidence) for name in bases)
    lists = [held for query in queries if (held := rule_list(snapshot, query, max_rules))]
    page = filled(
        "page.html",
        title=title or "Association rules",
        info=model.info(),
        summary=summary,
        change=change and change_summary(change, _CHANGED_ROWS, basis, min_confidence, moved=True),
        basis=whole_basis,
        min_confidence=float(least_share),
        lists=lists,
        picture=diagram(model, change=change).svg if 0 < model.n_concepts <= _MOST_DRAWN_CONCEPTS else None,
        data=page_data(snapshot, lists, summary.noun),
        program=program(),
    )
    with replacing(path) as draft:
        draft.write_bytes(page.encode())
