"""Read-only views of a journal: terminal, export and page."""
