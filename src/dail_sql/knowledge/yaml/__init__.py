"""Parse, load and edit the knowledge file's YAML."""
