"""All that is particular to a small model. `writer.py` is the way in."""
