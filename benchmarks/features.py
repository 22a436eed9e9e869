"""Every feature through the library, against `mine` of the same files, in two real shops and at ten times their size.

Each job gets a model that was just loaded, so it finds nothing worked out already.
"""

from collections.abc import Callable
from functools import partial

import rulebase
from benchmarks.enlarged import CUSTOMER, Shop, compare
from benchmarks.timing import again_if_short, once
from rulebase import Model
from rulebase.rules.bases import BASES
from rulebase.stats.measures import MEASURES

Job = Callable[[Model], object]


def _reading(shop: Shop, left: list, right: list) -> dict[str, Job]:
    """On the model of all days."""
    rules = rulebase.load("shop.rb").rules(min_confidence=0.5)
    return {
        "load": lambda _: rulebase.load("shop.rb"),
        "save": lambda model: model.save("saved.rb"),
        "highlights": Model.highlights,
        "findings, the best 100": partial(Model.findings, top=100),
        "findings, the best 100 by worth": partial(Model.findings, top=100, by="worth"),
        "findings, all": Model.findings,
        "findings of one item": partial(Model.findings, has=left),
        **{f"rules, {basis}": partial(Model.rules, basis=basis, min_confidence=0.5) for basis in BASES},
        "rules, every measure": partial(Model.rules, min_confidence=0.5, measures=MEASURES),
        "items": Model.items,
        "itemsets": Model.itemsets,
        "concepts and covers": lambda model: (model.concepts(), model.covers()),
        "100 concepts with extents and stability": partial(Model.concepts, extents=True, stability=True, top=100),
        "count and closure": lambda model: (model.count(left), model.closure(left)),
        "transactions, all": Model.transactions,
        "explain": lambda model: model.explain(left, right),
        "trend": lambda model: model.trend(left, right),
        "contrast, the last 28 days": partial(rulebase.contrast, since="28d"),
        "contrast by store or country": lambda _: rulebase.contrast(shop.files, by=shop.segment, **shop.options),
        "predictors of an item": lambda _: rulebase.predictors(shop.files, right[0], **shop.options),
        "recommend for one basket": lambda model: model.recommend(left),
        "recommend for every basket": lambda model: model.recommend(shop.files),
        "the same by listed rules": lambda model: model.recommend(shop.files, method="rules"),
        "hit_rate": Model.hit_rate,
        "score on every basket": lambda model: model.score(shop.files, rules),
        "matches of 1,000 rules": lambda model: rulebase.matches(rules.head(1000), shop.files, model),
        **{f"export rules, {kind}": lambda _, kind=kind: rulebase.export(rules, f"rules.{kind}") for kind in _FORMATS},
        "to_mlxtend": rulebase.to_mlxtend,
        "report": lambda model: rulebase.report(model, "shop.html"),
        "diagram of 50 concepts": lambda model: rulebase.diagram(model, top=50).svg,
        "the notebook's view": Model._repr_html_,
    }


def _changing(shop: Shop) -> dict[str, Job]:
    """On the model that lacks the last day."""
    *_, night = shop.files
    first, second, later = (rulebase.load(f"{name}.rb") for name in ("first", "second", "shop"))
    some_ids = first.transactions()["id"].gather_every(100)
    return {
        "add a day": lambda model: model.add(night),
        "the same, and its shifts": lambda model: model.add(night).shifts(),
        "the same, and its report": lambda model: str(model.add(night)),
        "the same, and its changed rules": lambda model: model.add(night).rules(),
        "add files that the model holds": lambda model: model.add(shop.files[:2]),
        "remove some ids, and the report": lambda model: str(model.remove(some_ids)),
        "remove a customer": lambda model: model.remove(of_customer=CUSTOMER + 50),
        "remove half": lambda model: model.remove_data(shop.files[0]),
        "double the threshold": lambda model: model.set_threshold(min_count=2 * model.min_count),
        "diff of a day, and its report": lambda model: str(rulebase.diff(model, later)),
        "diff of the halves, and its report": lambda _: str(rulebase.diff(first.copy(), second.copy())),
        "merge the halves": lambda model: rulebase.merge(first, second, min_count=model.min_count),
    }


_FORMATS = ("csv", "parquet", "jsonl")


def jobs(shop: Shop) -> dict[str, tuple[str, Job]]:
    """Each with the file of its model."""
    left, right = rulebase.load("shop.rb").highlights(1)["antecedent_codes", "consequent_codes"].row(0)
    mining: dict[str, Job] = {
        "mine": lambda _: rulebase.mine(shop.files, **shop.options),
        "mine with a window": lambda _: rulebase.mine(shop.files, window="90d", **shop.options),
    }
    on_all = {name: ("shop.rb", job) for name, job in (mining | _reading(shop, left, right)).items()}
    return on_all | {name: ("earlier.rb", job) for name, job in _changing(shop).items()}


def _seconds(shop: Shop) -> dict[str, float]:
    def timed(file: str, job: Job) -> float:
        return once(partial(job, rulebase.load(file)))

    return {name: again_if_short(partial(timed, *each)) for name, each in jobs(shop).items()}


def run() -> None:
    compare(_seconds)
