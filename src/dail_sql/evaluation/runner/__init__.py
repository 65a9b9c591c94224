"""Run an experiment, with resumption, rate limits, Batch files and Dask."""
