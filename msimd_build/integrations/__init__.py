"""What a built loader calls by name. These names are a stored format, so they never move."""
