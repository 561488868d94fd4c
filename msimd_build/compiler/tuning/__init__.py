"""Passes over vector code, each of which finds cheaper instructions for the same answer."""
