"""A function per command. Each opens its inputs, runs the passes and returns a typed result."""
