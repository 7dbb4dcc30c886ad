"""Problem folders, solutions and result files."""
