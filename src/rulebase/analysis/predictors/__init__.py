"""The few rules that together foretell one outcome."""
