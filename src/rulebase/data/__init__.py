"""Items, transactions and thresholds, in the one form that all layers share."""
