"""Writes kernel.h, which does in C what the runtime does with launch.json.

writer.py fills in the templates, and syntax.py spells sizes, texts and names as C does.
"""
