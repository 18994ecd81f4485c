"""What a dispatch computes, read from its structure."""
