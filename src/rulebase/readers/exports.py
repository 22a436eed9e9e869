"""rulebase's own exports, which a folder or a glob may bring in among the data. Their headings give them away."""

from collections.abc import Iterable, Sequence

from rulebase._core.messages import InputError
from rulebase.readers.facts import Facts

BURMEISTER = "Burmeister's format"
_RESULTS = {
    "rules": {"antecedent", "consequent", "count"},
    "changes of rules": {"antecedent", "consequent", "count_before"},
    "itemsets": {"items", "count", "support"},
    "changes of concepts": {"items", "count", "generators"},
    "items": {"item", "code", "count"},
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


def refuse_exported_copies(files: Sequence[tuple[str, Facts]], earlier: Facts | None) -> None:
    """Exported transactions are data like any other, but among files of another shape they would count twice."""
    exported = [name for name, facts in files if _is_like_an_export(facts)]
    shapes = {_is_like_an_export(facts) for facts in [*(facts for _, facts in files), earlier] if facts}
    if len(shapes) > 1:
        raise InputError(
            f"{exported[0] if exported else 'The first file'} looks like transactions that rulebase exported, and the "
            "other files do not. Keep exports in another folder than the data. If it is new data, add it by itself."
        )


def _is_like_an_export(facts: Facts) -> bool:
    is_table = facts.columns == ("items",) and facts.ignored in (("id",), ("id", "weight"))
    return is_table or facts.kind == BURMEISTER
