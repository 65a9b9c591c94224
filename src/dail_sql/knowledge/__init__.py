"""Store, validate and retrieve a team's examples, terms, notes and schema annotations."""
