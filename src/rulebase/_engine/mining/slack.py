"""Slack: concepts below the threshold, kept so that an update can tell what is frequent without the old rows."""

from rulebase._engine.counting.rows import Counter

# A floor lies this share below its count. More would seldom save another pass, and makes the lattice much larger.
_SLACK = 1 / 8
# Lower counts, and fewer rows, have lattices that are large beside the rows, where slack costs more than it saves.
_LEAST_COUNT_FOR_SLACK, _LEAST_CELLS_FOR_SLACK = 16, 200_000


def floor_with_slack(rows: Counter, min_count: int, may_fall: bool = False) -> int:
    """The count to mine from, so that later batches need not ask these rows.

    If the count `may_fall`, slack spares a whole new search, which is worth it however few the rows are.
    """
    if min_count < _LEAST_COUNT_FOR_SLACK or not (may_fall or rows.item_counts.sum() >= _LEAST_CELLS_FOR_SLACK):
        return max(min_count, 1)
    return min_count - int(min_count * _SLACK)
