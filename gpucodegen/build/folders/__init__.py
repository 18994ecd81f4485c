"""Writing to folders, with a record of which files are ours and what each was made from."""
