"""Kernels that no build sees: in a script, a test or a notebook's cell.

At the `def`, `definitions` and `source_texts` take notes. At a call, `excerpts` turns those notes and the present
values of the names in the body into a snapshot, and `calls` has that compiled.
"""
