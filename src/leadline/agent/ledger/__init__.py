"""Two more tasks for the repair loop: writing BQL, and drafting an entry for a ledger."""
