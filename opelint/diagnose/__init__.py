"""A file per diagnostic: what it gathers from the rows, beside what it concludes."""
