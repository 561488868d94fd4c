"""The passes that turn whole-array code into loops.

aliases     keeps a view from standing for NumPy's copy where that would show
fusion      computes a `Map`'s elements where they are read, so that it needs no memory
hazards     whether that gives the same answer
profit      whether it pays
buffers     gives each `Map` that is left an allocation and a loop nest
reuse       which array a `Map` can be stored over instead
splitting   turns a small array of constant size into scalars
collapsing  runs a nest over rows that lie end to end as one loop
"""
