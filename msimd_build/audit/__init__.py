"""Reads wheels and binaries, without running them, and returns what it finds as data."""
