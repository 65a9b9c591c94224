"""Read and write the published scripts' files."""
