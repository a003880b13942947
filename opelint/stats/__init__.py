"""Statistics: pure NumPy on a Profile and a Summary. No row is read here."""
