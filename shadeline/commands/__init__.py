"""One module per group of commands. Each imports its work lazily, so help stays quick."""
