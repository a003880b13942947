"""Batches on threads or Dask, and the records that they merge into. It knows no estimator."""
