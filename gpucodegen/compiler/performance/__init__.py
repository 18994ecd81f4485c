"""What a launch would take on a chip, worked out with no GPU."""
