"""Apart from the package's own module, which imports the whole public API."""

__version__ = "0.2.0"
