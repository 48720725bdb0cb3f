"""Turns the file that a bank exports into entries. `importing.draft_import` is the way in."""
