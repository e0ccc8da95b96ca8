"""Datasets, the training data that predictors see, and names."""
