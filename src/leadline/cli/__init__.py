"""The command line. Commands parse, call the library and print; they import it only when run."""

from leadline.cli.app import main

__all__ = ["main"]
