"""Generates the text around compiled code: C tables for the runtime, and stubs for type checkers."""
