"""The formula of each math op."""
