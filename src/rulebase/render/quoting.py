"""Which items need quotes to stay distinct when they are written in a row."""

# Valid for both `re` and Polars. A leading = is here because a spreadsheet takes {=...} for an array formula.
NEEDS_QUOTES = r'[,;"{}→\r\n]|^[\s=]|\s$'
