"""A model's transactions, in memory or on disk."""

from rulebase.state.history.history import Cut, HeldRows, History
from rulebase.state.history.parts import MEMORY, MemoryPart, Part, Store, Summary
from rulebase.state.history.totals import Totals, summed

__all__ = ["MEMORY", "Cut", "HeldRows", "History", "MemoryPart", "Part", "Store", "Summary", "Totals", "summed"]
