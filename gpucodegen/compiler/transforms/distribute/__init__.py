"""The steps of the distribute stage: from a workgroup's tiles to the program of one thread.

Each leaves valid IR, which is all that the next one reads. A pipeline lists those that it needs, in this
order:

    mapping/                map_to_workgroups    scf.forall becomes the workgroup's id
    layout/                 chain_contractions   attention's two products agree on their rows,
                            defer_row_sums       and its row sums are shuffled after the loop
    pipelining/             coalesce_loops       the loops over k become one main loop
                            multi_buffer         each operand gets several slots in shared memory
    memory/                 swizzle_or_pad       those are laid out so that they have no bank conflicts
    pipelining/             pipeline_loads       loads run some k steps ahead of the products; or, on Hopper,
                            pipeline_products    products run on into the next k step,
                            specialize_warps     a warpgroup of its own does the loads,
                            overlap_softmax      and attention's products run under its softmax
    layout/                 assign_layouts       `gcg.layout` says which thread holds which elements
    epilogue_staging.py     stage_epilogue       results are to leave through shared memory
    vector_distribution.py  distribute_vectors   each tile becomes one thread's registers
    memory/                 insert_barriers      the other accesses to shared memory are put in order

Every step before `distribute_vectors` works on whole tiles, and so changes a few lines. That one unrolls
them, with the help of per_thread/ and matrix/. A CPU has the steps in cpu/ instead.
"""
