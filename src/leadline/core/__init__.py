"""Values, Protocols and errors that every layer shares."""
