"""Write rows as JSON, CSV, HTML or a DataFrame."""
