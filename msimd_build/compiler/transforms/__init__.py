"""Passes from tree to tree. Each leaves its input as it was."""
