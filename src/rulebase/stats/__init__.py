"""From counts to numbers: measures, tests and corrections."""
