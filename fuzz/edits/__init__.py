"""Random small edits to the files of the stages. Each must be honoured, or refused at a line."""
