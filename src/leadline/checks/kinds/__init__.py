"""One check to a file. Each has a `check(inspection)` that yields findings, listed in runner.py."""
