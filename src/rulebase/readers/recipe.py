"""The old names, until their last users have switched."""

from rulebase._core.spelling import flag
from rulebase.readers.options import OPTIONS
from rulebase.readers.plan import Plan as Recipe

__all__ = ["OPTIONS", "Recipe", "flag"]
