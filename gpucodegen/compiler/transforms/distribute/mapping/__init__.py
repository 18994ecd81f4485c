"""Mapping parallel loops to workgroups and threads."""
