"""Similarity search over embeddings (`lookalike.search`), and image filters (`lookalike.filters`)."""
