"""Cheaper instructions for the same answer, chosen by target."""
