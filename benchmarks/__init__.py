"""Time rulebase beside its peers: `python -m benchmarks --help`."""
