"""Rebuild keys, and the store of results that they address."""
