"""The tools of formal concept analysis: smaller contexts with the same lattice, and attribute exploration."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from rulebase._core.messages import InputError, unknown
from rulebase.analysis.contexts import simplified
from rulebase.api.make import mine_context
from rulebase.api.model import Model
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions
from rulebase.state.interrupts import interruptible


class Reduction(NamedTuple):
    """The smaller context as a `model` at count 0, and what was `removed` from it.

    `removed` has the `kind` (object or attribute), the `name`, and the `status`: `merged` into an equal one, or
    `dropped` as the intersection of others. `follows_from` names those, which all stay.
    """

    model: Model
    removed: pl.DataFrame


@interruptible
def clarify(model: Model) -> Reduction:
    """Merge objects with the same attributes, and attributes of the same objects, into the first of them.

    >>> model = rulebase.mine([["a", "b"], ["a", "b"], ["c"]], min_count=0)
    >>> rulebase.clarify(model).removed.rows()
    [('object', '1', 'merged', ['0']), ('attribute', 'b', 'merged', ['a'])]
    """
    return _simplified(model, reduce=False)


@interruptible
def reduce(model: Model) -> Reduction:
    """Clarify, and drop the objects and attributes that are intersections of others.

    >>> model = rulebase.mine([["a", "b"], ["a", "c"], ["a"], ["d"]], min_count=0)
    >>> rulebase.reduce(model).removed.rows()
    [('object', '2', 'dropped', ['0', '1'])]
    """
    return _simplified(model, reduce=True)


def _simplified(model: Model, reduce: bool) -> Reduction:
    objects, attributes = model.transactions(), model.items()["item"]
    # As a last row, the attributes that no object has get their codes too.
    coded = Transactions.from_lists(pl.concat([objects["items"], attributes.implode()]))
    context, removed = simplified(coded.between(0, objects.height).with_columns(id=objects["id"]), reduce)
    return Reduction(mine_context(context, model.max_size), removed)


Answer = bool | Iterable[Label] | Mapping[str, Iterable[Label]]


@dataclass(frozen=True)
class Question:
    """Does every object with all of the `premise` have all of the `conclusion`?"""

    premise: list[Label]
    conclusion: list[Label]
    attributes: list[Label]
    accepted: tuple["Question", ...]

    def is_refuted_by(self, attributes: Iterable[Label]) -> bool:
        held = set(attributes)
        return held.issuperset(self.premise) and not held.issuperset(self.conclusion)

    def counterexample(self, further: Iterable[Label]) -> list[Label]:
        """The premise with these attributes. It is an InputError unless that refutes this and no accepted question."""
        held = list(dict.fromkeys([*self.premise, *([further] if isinstance(further, str) else further)]))
        for attribute in held:
            if attribute not in self.attributes:
                raise unknown("attribute", attribute, self.attributes)
        if not self.is_refuted_by(held):
            raise InputError(f"That is no counterexample: it must lack at least one of {_listed(self.conclusion)}.")
        for earlier in self.accepted:
            if earlier.is_refuted_by(held):
                raise InputError(
                    f"That contradicts an earlier answer: whatever has {_listed(earlier.premise)} "
                    f"has {_listed(earlier.conclusion)}."
                )
        return held


def _listed(attributes: list[Label]) -> str:
    return "{" + ", ".join(map(str, attributes)) + "}"


@interruptible
def explore(model: Model, ask: Callable[[Question], Answer]) -> pl.DataFrame:
    """Ask whether each implication of a context holds in general, until all that remain do, and return those.

    `ask` answers True, or with a counterexample: its attributes beyond the premise, or `{name: attributes}`. Each
    counterexample is added to the model. The answer False ends the exploration early.

    >>> model = rulebase.mine([["even", "square"], ["prime"]], min_count=0)
    >>> numbers = [{"even", "prime"}, {"square"}]
    >>> def ask(question):
    ...     return next((each for each in numbers if question.is_refuted_by(each)), True)
    >>> rulebase.explore(model, ask).select("antecedent", "consequent").rows()
    [(['prime', 'square'], ['even'])]
    """
    if model.min_count != 0 or model.window is not None:
        raise InputError("Exploration needs a whole context: a model at min count 0, with no window.")
    items = model.items()
    label_of, accepted = dict(items.select("item", "code").rows()), list[Question]()
    while True:
        # Asked with the shortest premise first, an accepted implication stays in the basis whatever is added later.
        basis = model.rules("duquenne-guigues").sort(pl.col("antecedent").list.len(), "antecedent")
        settled = [question.premise for question in accepted]
        for premise, conclusion in basis.select("antecedent", "consequent").rows():
            if premise not in settled:
                question = Question(premise, conclusion, list(label_of), tuple(accepted))
                if (answer := ask(question)) is not True:
                    break
                accepted.append(question)
        else:
            return basis
        if answer is False:
            settled = [question.premise for question in accepted]
            return basis.filter(pl.Series([premise in settled for premise in basis["antecedent"].to_list()]))
        if not isinstance(answer, Iterable):
            raise InputError(f"An answer is True, False or a counterexample's attributes, not {answer!r:.60}.")
        examples = answer.values() if isinstance(answer, Mapping) else [answer]
        rows = [[label_of[each] for each in question.counterexample(example)] for example in examples]
        before = model.n_transactions
        model.add(rows, list(answer) if isinstance(answer, Mapping) else None)
        if model.n_transactions == before:
            raise InputError("An answer that is not True needs a counterexample.")
