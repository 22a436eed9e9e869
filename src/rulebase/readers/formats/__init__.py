"""File formats. Each module has `recognises(file)` and `read(file, job)`."""
