"""What the user gives a build: kernels, settings, targets, tuning files and overrides."""
