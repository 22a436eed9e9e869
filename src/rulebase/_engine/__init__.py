"""The compiled algorithms, one a file: integers and arrays in and out. Only this package imports Numba."""
