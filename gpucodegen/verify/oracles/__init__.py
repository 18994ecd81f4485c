"""The makers' own implementations of their dialects. None of them goes through gpucodegen/frameworks/."""
