"""Measures Sordino beside its peers. `make bench` runs it."""
