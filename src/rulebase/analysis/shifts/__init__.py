"""Shifts: the differences between two sets of transactions that chance does not explain."""
