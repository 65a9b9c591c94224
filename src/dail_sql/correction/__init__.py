"""Fix, check and constrain a model's query."""
