"""Turns each `foreach`, and each region of a `workgroup`, into loops over explicit vectors.

loops                   the pass itself
widths                  how many lanes, in how many registers
stages                  a stage is one loop that takes some of the iterations: wide, narrow or scalar
stage_choice            which stages a loop gets
skeleton                the control flow that takes the iterations through those stages
control                 branches and inner loops become masks
widening                values become vectors
memory, interleaving    loads and stores become contiguous, interleaved or gathered
serial, updates         what must run a lane at a time
accumulators, rings     reductions
lane_operations         shuffles, scans and votes
reporting               what `msimd explain` shows

speculation/            what the wide stage may assume, since the other stages take the iterations where it is false
idioms/                 cheaper instructions for accesses and sums of known shapes
"""
