"""The search for itemsets whose items depend on each other, level by level and through a `Counter`."""
