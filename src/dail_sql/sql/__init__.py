"""SQL as text: dialect rules, parsing, the read-only guard, extraction and skeletons."""
