"""Each way of holding a built function to its source."""
