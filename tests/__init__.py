"""A package, so that the benchmarks find its helpers even if a library installs another named `tests`."""
