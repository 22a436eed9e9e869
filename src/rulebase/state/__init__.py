"""What a model holds, the one way to change it, its limits and its file."""
