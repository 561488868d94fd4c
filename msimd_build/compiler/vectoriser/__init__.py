"""Turns each `foreach`, and each region of a `workgroup`, into loops over explicit vectors.

strategies      how many lanes, in how many registers
stages          the wide loop, the narrow one for what is left, and the scalar one for everything else
control         branches and inner loops become masks
widening        values become vectors
memory          loads and stores become contiguous, interleaved or gathered
serial          what must run a lane at a time
accumulators    reductions
narrowing, idioms, sums       cheaper instructions for the same answer
"""
