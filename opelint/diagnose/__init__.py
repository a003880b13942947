"""A file per diagnostic: what it gathers from the rows, beside what it concludes.

What it gathers is a `Mergeable` with a class method `gather`, which takes `Rows` if it is about
the log and `Weighed` if it is about a policy. `measure/summary.py` lists them.
"""
