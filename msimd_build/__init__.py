"""One wheel for every CPU. Kernel authors import `msimd_build.lang`; every other module is private."""
