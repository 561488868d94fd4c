"""Compiles kernels for this CPU when Python meets their source, and keeps them in the user's cache.

`modules` serves whole kernel modules, and `scripts` the kernels among other code. Both hand a `request` to `loading`,
which asks `lookup`. A cached import waits for all of those, so they import little: `building`, and with it the
compiler, is imported only when nothing is found.
"""
