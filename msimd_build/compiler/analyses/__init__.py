"""Questions about the tree. Nothing here changes it."""
