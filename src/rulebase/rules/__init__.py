"""Rules as views of a model: the bases, filters and frames."""
