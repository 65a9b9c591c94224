"""Predict a query's skeleton from its question."""
