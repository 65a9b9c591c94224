"""The `dail` commands."""
