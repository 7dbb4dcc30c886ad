"""One attempt, from a prompt to a score. Knows no journal and no selector."""
