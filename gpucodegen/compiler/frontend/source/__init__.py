"""From the user's file to flat functions of linalg and tensor ops."""
