"""Tokenize, classify and index natural-language text."""
