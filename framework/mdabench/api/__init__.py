"""A function for each command. Only this package resolves names and paths, or saves a run."""
