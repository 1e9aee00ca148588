"""The checks, and their parts. README.md, one folder up, says what a check defines."""
