"""Decompositions: ops that the readers do not know, as upstream ops that they do."""
