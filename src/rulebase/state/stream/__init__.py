"""A model in a stream of small updates, which the live lattice takes row by row."""

from rulebase.state.stream.codes import GrowingCodes
from rulebase.state.stream.step import Step
from rulebase.state.stream.stream import RowEdit, Stream, StreamState

__all__ = ["GrowingCodes", "RowEdit", "Step", "Stream", "StreamState"]
