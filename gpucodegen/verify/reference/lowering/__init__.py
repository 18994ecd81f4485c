"""From the source to scalar loops that run on this CPU."""
