"""For plugin authors: what is installed, what its settings are, and a new package."""
