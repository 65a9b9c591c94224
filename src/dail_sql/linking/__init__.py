"""Link the words of a question to the names and values of a database."""
