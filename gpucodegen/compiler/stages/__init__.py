"""One module for each stage, and the table that lists them."""
