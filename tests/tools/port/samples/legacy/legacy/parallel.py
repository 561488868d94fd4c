"""Its name is one that the port would import."""

WORKERS = 2
