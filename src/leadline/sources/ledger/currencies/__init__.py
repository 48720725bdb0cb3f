"""Keeps currencies apart in SQL over a ledger. `vetting.vet` is the way in."""
