"""Working on a Dask cluster."""
