"""What an add or a removal amounts to, worked out before anything changes."""

from rulebase.state.planning.edit import Edit, Held, Leap, Standing, Turnover

__all__ = ["Edit", "Held", "Leap", "Standing", "Turnover"]
