"""Cheaper instructions for an access or a sum of a known shape. The vectoriser asks for them as it goes."""
