"""What the pipelines for matrix units share, whether they do a matmul or attention."""
