"""The selector `adaptive`, and the published selection rules. One module for each."""
