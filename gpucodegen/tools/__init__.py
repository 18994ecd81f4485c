"""What a user does with a built folder: inspect, bisect, profile, report and tune."""
