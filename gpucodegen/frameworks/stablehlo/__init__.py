"""StableHLO's lowering to linalg. Its makers' own departs from their specification in too many places."""
