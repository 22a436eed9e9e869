"""A model in a stream of small updates, which the live lattice takes row by row."""

from rulebase.state.stream.step import Step
from rulebase.state.stream.stream import LiveState, RowEdit, Stream

__all__ = ["LiveState", "RowEdit", "Step", "Stream"]
