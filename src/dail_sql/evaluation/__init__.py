"""Datasets, runs, scores and reports."""
