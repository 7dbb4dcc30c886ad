"""The harness: joins a search, a context and an executor."""
