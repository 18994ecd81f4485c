"""The makers' own implementations of their dialects. None of them goes through gpucodegen/frameworks/.

table.py lists them, and oracle.py says what they are asked. xla.py and interpreter.py share stablehlo.py.
"""
