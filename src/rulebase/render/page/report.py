"""The rule explorer: one HTML file that needs no network and no Python."""

import base64
from typing import Any

from rulebase.api.change import Change
from rulebase.api.make import diff
from rulebase.api.model import Model
from rulebase.data.thresholds import Share, exact_share, whole_number
from rulebase.render.diagrams.diagram import diagram
from rulebase.render.page import data as page_data
from rulebase.render.page.summaries import change_summary, findings
from rulebase.render.page.templates import ASSETS, filled
from rulebase.state.storage.files import PathLike, replacing

_FINDINGS, _CHANGED_ROWS, _MOST_DRAWN_CONCEPTS = 6, 50, 40


def report(
    model: Model,
    path: PathLike,
    *,
    earlier: Model | None = None,
    title: str | None = None,
    basis: str = "compact",
    min_confidence: Share = 0.0,
    max_rules: int = 100_000,
) -> None:
    """Write a page to explore the model's rules and lattice, and what changed since an `earlier` model.

    Of a larger basis, the page holds the `max_rules` rules with the most interest, and says so.
    """
    max_rules = whole_number("max_rules", max_rules, 1)
    model = model.copy()  # Another thread may update the original between two listings.
    change = None if earlier is None else diff(earlier, model)
    # One rule more than fits tells whether the page holds them all.
    rules = model.rules(basis, min_confidence, base_rates=False, top=max_rules + 1, measures="antecedent_support")
    page = filled(
        "page.html",
        title=title or "Association rules",
        info=model.info(),
        basis=basis,
        min_confidence=float(exact_share("min_confidence", min_confidence)),
        n_rules=min(rules.height, max_rules),
        has_more_rules=rules.height > max_rules,
        max_concepts=page_data.MAX_CONCEPTS,
        findings=findings(model, _FINDINGS, basis, min_confidence),
        change=None if change is None else change_summary(change, _CHANGED_ROWS, basis, min_confidence, moved=True),
        earlier=earlier,
        picture=_picture(model, change),
        **(_program(page_data.page_data(model, rules.head(max_rules))) if model.n_concepts else {}),
    )
    with replacing(path) as draft:
        draft.write_bytes(page.encode())


def _picture(model: Model, change: Change | None) -> str | None:
    return diagram(model, change=change).svg if 0 < model.n_concepts <= _MOST_DRAWN_CONCEPTS else None


def _program(data: dict[str, Any]) -> dict[str, Any]:
    """BokehJS from the installed package, and our modules as an import map, which lets one file hold them all."""
    from bokeh.resources import Resources

    modules = {
        script.name: "data:text/javascript;base64," + base64.b64encode(script.read_bytes()).decode()
        for script in (ASSETS / "scripts").iterdir()
        if script.name.endswith(".js")
    }
    libraries = Resources(mode="inline", components=["bokeh", "bokeh-api"], log_level="warn", minified=True).js_raw
    return {"data": data, "libraries": libraries, "import_map": {"imports": modules}}
