"""Rows, and the questions that a pass over them answers."""
