"""Representations of a question, organisations of examples, and the token budget."""
