"""Beancount ledgers: as tables, through BQL, and with one careful way to add an entry.

Beancount is imported only by `worker`, which runs as a process of its own.
"""

from leadline.sources.ledger.source import LedgerSource

__all__ = ["LedgerSource"]
