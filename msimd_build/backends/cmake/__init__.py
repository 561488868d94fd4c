"""The helper that the files in cmake/ run, while configuring and in front of each of a module's build commands."""
