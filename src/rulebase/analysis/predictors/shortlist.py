"""From the findings about an outcome to a short list of rules that complement each other, with its figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Words
from rulebase._core.messages import notices, spelt
from rulebase.analysis.predictors.conditions import n_rows, packed
from rulebase.analysis.predictors.outcomes import Outcome, kinds_of
from rulebase.analysis.predictors.sampling import Units
from rulebase.analysis.predictors.search import CAUTION, strengths
from rulebase.data.items import Label

# The conditions of each finding, with the log of its corrected p-value.
Found = dict[tuple[Label, ...], float]

# The G statistic for p = 0.001. A finding's new rows must stand out this far from the other rows not yet covered.
_LEAST_EVIDENCE = 9.5
# New rows of this precision and lift earn a rule its place, however much better the earlier rules are.
_USEFUL_PRECISION, _USEFUL_LIFT = 0.2, 3
# Evidence alone would put a broad rule first, and hide the sharper ones inside it.
_WEIGHT_OF_PRECISION = 2


@dataclass(frozen=True)
class ListOptions:
    top: int
    max_antecedent: int
    holdout: float
    alpha: float
    overlapping: bool


def short_list(
    search: Callable[[Ints, Outcome], Found],
    matching: Callable[[list[tuple[Label, ...]]], Words],
    outcomes: Sequence[Outcome],
    units: Units,
    wanted: ListOptions,
    label_type: pl.DataType,
) -> pl.DataFrame:
    """The outcomes take turns at the places in the list.

    `search` gets the rows that it may see in random order, and an outcome.
    `matching` gives each rule a bit for each row that meets its conditions.
    """
    searched, is_held = units.split(kinds_of(outcomes), wanted.holdout)
    seen = packed(np.bincount(searched, minlength=len(is_held)) > 0)
    if wanted.holdout:
        notices.info(f"Searched {len(searched):,} rows, and held out {is_held.sum():,} to test the rules.")
    lists = []
    for outcome in outcomes:
        findings = search(searched, outcome)
        rules = sorted(findings, key=lambda rule: (len(rule), findings[rule]))
        cases, matches = packed(outcome.is_case), matching(rules)
        choose = _distinct if wanted.overlapping else _complementing
        chosen = choose(matches & seen, cases, seen, wanted.top)
        if not chosen and not wanted.overlapping:
            notices.info(f"Nothing stands out for {outcome.name}, with {np.count_nonzero(outcome.is_case):,} cases.")
        columns = {
            "antecedent": pl.Series([list(rules[each]) for each in chosen], dtype=pl.List(label_type)),
            "consequent": pl.Series([[outcome.name]] * len(chosen), dtype=pl.List(label_type)),
            **_figures(matches[chosen], cases, np.ones_like(is_held), ""),
            "p_chance": pl.Series(np.exp([findings[rules[each]] for each in chosen])),
            **(_figures(matches[chosen], cases, is_held, "test_") if wanted.holdout else {}),
        }
        lists.append(pl.DataFrame(columns))
    if (n_listed := sum(each.height > 0 for each in lists)) > wanted.top:
        notices.warning(f"{n_listed} outcomes have rules. To see one for each, ask for {spelt('top', n_listed)}.")
    turns = np.concatenate([np.arange(each.height) for each in lists])
    return pl.concat(lists)[np.sort(np.argsort(turns, kind="stable")[: wanted.top])]


def _complementing(matches: Words, cases: Words, rows: Words, top: int) -> list[int]:
    """Each next rule is the best for the rows that the earlier ones left, and is judged by those rows alone."""
    chosen: list[int] = []
    all_cases, all_rows = int(n_rows(cases & rows)), int(n_rows(rows))
    while len(chosen) < min(top, len(matches)):
        cases_left, rows_left = int(n_rows(cases & rows)), int(n_rows(rows))
        new_cases, new_rows = n_rows(matches & (cases & rows)), n_rows(matches & rows)
        evidence = strengths(new_cases, new_rows, cases_left, rows_left)
        # Rows raise the list's F1 if their precision is above half of it.
        half_f1 = (all_cases - cases_left) / (all_cases + all_rows - rows_left)
        least = min(half_f1, max(_USEFUL_PRECISION, _USEFUL_LIFT * all_cases / all_rows))
        helps = (evidence >= _LEAST_EVIDENCE) & (new_cases > least * new_rows)
        if not helps.any():
            break
        best = int(np.argmax(helps * evidence * (new_cases / (new_rows + CAUTION)) ** _WEIGHT_OF_PRECISION))
        is_needless = _is_absorbed(matches[chosen], matches[best], cases)
        chosen = list(dict.fromkeys([*np.where(is_needless, best, chosen).tolist(), best]))
        rows = rows & ~matches[best]
    return chosen


def _is_absorbed(parts: Words, whole: Words, cases: Words) -> Flags:
    """Which rules lie inside the whole without standing out in it, so that the whole can take their place."""
    evidence = strengths(n_rows(parts & cases), n_rows(parts), int(n_rows(whole & cases)), int(n_rows(whole)))
    # A part was picked as the best of many cuts, so it needs more evidence.
    return np.asarray((n_rows(parts & ~whole) == 0) & (evidence < 2 * _LEAST_EVIDENCE))


def _distinct(matches: Words, cases: Words, rows: Words, top: int) -> list[int]:
    """The strongest rules, and of those with the same rows only the first."""
    evidence = strengths(n_rows(matches & cases), n_rows(matches), int(n_rows(cases & rows)), int(n_rows(rows)))
    first: dict[bytes, int] = {}
    for number in np.argsort(-evidence, kind="stable").tolist():
        first.setdefault(matches[number].tobytes(), number)
    return list(first.values())[:top]


def _figures(matches: Words, cases: Words, among: Flags, prefix: str) -> dict[str, pl.Series]:
    """For each rule, and for it `together` with those above it."""
    matches, all_cases = matches & packed(among), n_rows(cases & packed(among))
    together = np.bitwise_or.accumulate(matches, axis=0)
    rows, hits, joint_hits = n_rows(matches), n_rows(matches & cases), n_rows(together & cases)
    with np.errstate(invalid="ignore"):
        figures = {
            "rows": rows,
            "cases": hits,
            "recall": hits / all_cases,
            "precision": hits / rows,
            "lift": hits / rows / (all_cases / np.float64(among.sum())),
            "together_recall": joint_hits / all_cases,
            "together_precision": joint_hits / n_rows(together),
        }
    return {prefix + name: pl.Series(values, nan_to_null=True) for name, values in figures.items()}
