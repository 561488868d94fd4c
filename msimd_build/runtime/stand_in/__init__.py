"""The parts of the module that takes the place of `msimd_build.lang` where that is absent: see glue/stand_in.py."""
