"""The intermediate representation: pure values, statements, and the ways to build, copy, print and verify them."""
