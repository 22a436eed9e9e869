"""File formats. Each module has `recognises(file)` and `read(file, job)`.

One that need not be read whole also has `pieces(file, job, size)`, which gives what `read` would for each run of rows
that takes about so many bytes.
"""
