"""Selectors measured on simulated searches, through ask and tell alone."""
