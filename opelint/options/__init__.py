"""Options, each declared once for Python, the command line and the config file."""
