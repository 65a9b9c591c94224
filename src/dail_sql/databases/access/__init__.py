"""`include` and `exclude`: hide tables and columns from prompts and queries."""
