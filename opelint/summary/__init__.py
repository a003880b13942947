"""The only code that touches every row: batches in, small mergeable records out."""
