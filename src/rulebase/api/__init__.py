"""The public face, with no algorithm in it."""
