"""Doing what a study lacks, on dask workers."""
