"""Each way of holding a built function to its source.

    whole.py      a small function: every workgroup and every element
    large.py      a large one on the emulator: sampled_dispatch.py runs some workgroups of each dispatch
                  (dispatches.py), and plan.py or control_flow.py checks that the launches give the source
    direct.py     a large one on a device that runs the binary itself
    lowering.py   any that came from StableHLO or TOSA, against an oracle

For a sample (sampled.py), workgroups.py chooses what to run, tiles.py what to compare, and gaps.py what must
be written. For a model, layers.py compares again between cut_points.py, or else by noise.py. It reads a
trace.py of the plan's check, or of the kernels themselves (recording.py).
"""
