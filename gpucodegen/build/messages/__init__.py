"""What a build tells the user."""
