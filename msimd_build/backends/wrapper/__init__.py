"""What `msimd_build.backend` does with the wheels and sdists of the backend that it wraps."""
