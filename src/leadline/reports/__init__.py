"""Reports: queries in a file that a team commits, which rerun with no model."""
