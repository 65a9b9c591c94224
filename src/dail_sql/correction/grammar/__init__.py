"""Grammars that constrain a model's reply."""
