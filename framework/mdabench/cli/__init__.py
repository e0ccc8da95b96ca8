"""The command line: a few lines for each command, over the Python API."""
