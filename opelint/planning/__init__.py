"""What it would take to get an answer."""
