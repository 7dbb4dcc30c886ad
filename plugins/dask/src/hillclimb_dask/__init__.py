"""Run hillclimb attempts on a Dask cluster."""
