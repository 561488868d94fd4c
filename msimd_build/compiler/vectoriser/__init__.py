"""Turns each `foreach`, and each region of a `workgroup`, into loops over explicit vectors.

plans, strategies       how many lanes, in how many registers
stages, arrangement     the wide loop, the narrow one for what is left, and the scalar one for everything else
schedule                the code that takes the iterations through those stages
control                 branches and inner loops become masks
widening                values become vectors
memory                  loads and stores become contiguous, interleaved or gathered
serial, updates         what must run a lane at a time
accumulators, rings     reductions
lane_operations         shuffles, scans and votes
findings                what `msimd explain` shows

bets/                   what the wide stage may assume, since the other stages take the iterations where it is false
tuning/                 cheaper instructions for the same answer
"""
