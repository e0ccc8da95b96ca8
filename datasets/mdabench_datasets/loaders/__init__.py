"""The loaders of the real datasets."""
