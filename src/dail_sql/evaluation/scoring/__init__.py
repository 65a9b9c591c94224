"""Score predictions and prompts."""
