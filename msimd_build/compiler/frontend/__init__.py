"""From Python source to the typed tree. Helpers are inlined as they are called, so a kernel is one function."""
