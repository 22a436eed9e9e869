"""What the first rows of a file say about its layout. All of the guessing is here.

A guess stands only on evidence that the other readings would hardly produce; otherwise the message names the
option that settles it. Every function takes trimmed text and no blank rows.
"""

from rulebase.readers.clues.cells import (
    are_distinct,
    are_numbers,
    is_key,
    is_unnamed,
    width,
)
from rulebase.readers.clues.columns import Columns, are_places, is_one_item, layout_of, row_labels
from rulebase.readers.clues.rows import (
    check_baskets,
    has_header,
    heads_a_list,
    heads_flags,
    is_like_the_rest,
    is_plainly_a_table,
    joining_mark,
    reads_like_header,
    starts_with_row_labels,
)

__all__ = [
    "Columns",
    "are_distinct",
    "are_numbers",
    "are_places",
    "check_baskets",
    "has_header",
    "heads_a_list",
    "heads_flags",
    "is_key",
    "is_like_the_rest",
    "is_one_item",
    "is_plainly_a_table",
    "is_unnamed",
    "joining_mark",
    "layout_of",
    "reads_like_header",
    "row_labels",
    "starts_with_row_labels",
    "width",
]
