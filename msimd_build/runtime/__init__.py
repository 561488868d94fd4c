"""The code that goes into wheels: mostly C, and the scripts that some loaders carry."""
