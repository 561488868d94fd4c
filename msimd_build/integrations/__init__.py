"""How users reach the product: build backends, the command line, pytest and compile on demand."""
