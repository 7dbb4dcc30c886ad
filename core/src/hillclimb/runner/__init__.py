"""The harness: joins a search, a workshop and an executor."""
