"""rulebase's own exports, which a folder or a glob may bring in among the data. Their headings give them away."""

from collections.abc import Iterable

from rulebase._core.errors import InputError

_RESULTS = {
    "rules": {"antecedent", "consequent", "count"},
    "changes of rules": {"antecedent", "consequent", "count_before"},
    "itemsets": {"items", "count", "support"},
    "changes of concepts": {"items", "count", "generators"},
    "items": {"item", "label", "count"},
    "reductions": {"kind", "name", "follows_from"},
}


def refuse_results(headings: Iterable[str]) -> None:
    names = set(headings)
    for what, columns in _RESULTS.items():
        if columns <= names:
            raise InputError(
                f"This is a list of {what} as rulebase writes it, and holds no transactions. "
                "Keep results in another folder than the data, or name only the data files."
            )
