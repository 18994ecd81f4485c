"""Each way of holding a built function to its source.

    whole.py      a small function: every workgroup and every element
    large.py      a large one on the emulator: sampled.py runs some workgroups of each launch (dispatches.py),
                  and plan.py or control_flow.py checks that the launches add up to the source
    direct.py     a large one on a device that runs the binary itself
    lowering.py   any that came from StableHLO or TOSA, against an oracle

For a sample, workgroups.py chooses what to run, tiles.py what to compare, and gaps.py what must be written.
"""
