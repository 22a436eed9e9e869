"""What every layer uses: arrays and itemsets, errors, progress, threads and the JIT policy."""
