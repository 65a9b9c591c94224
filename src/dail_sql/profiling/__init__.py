"""Sample and describe the stored data."""
