"""Overlapping loads with products: multi-buffering, software pipelining and warp specialisation."""
