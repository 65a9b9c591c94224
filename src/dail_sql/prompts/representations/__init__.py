"""The formats of a prompt."""
