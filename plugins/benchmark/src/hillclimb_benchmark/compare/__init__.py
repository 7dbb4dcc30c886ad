"""`compare`: which selector is better on one problem."""
