"""Rank a pool's examples for a question."""
