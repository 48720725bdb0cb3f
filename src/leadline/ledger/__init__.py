"""The work on a ledger that is more than a query: writing BQL, drafting and importing entries."""
