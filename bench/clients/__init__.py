"""Checks Sordino with real clients. `make clients` runs it."""
