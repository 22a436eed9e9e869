"""What an add or a removal amounts to, worked out before anything changes."""
