"""Measures gpuscope beside its peers. Run it with `make bench`."""
