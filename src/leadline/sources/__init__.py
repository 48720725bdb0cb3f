"""Everything that holds data: databases, files, ledgers and servers."""
