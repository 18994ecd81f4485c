"""One strategy a file: what it accepts, its sizes, and its steps for each stage."""
