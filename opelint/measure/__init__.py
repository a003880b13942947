"""The second pass over a log, and the facts that it establishes."""
