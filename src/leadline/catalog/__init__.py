"""Finds the few tables that a question needs, among any number of them."""

from leadline.catalog.catalog import Catalog, IndexReport
from leadline.catalog.text_index import TextIndex
from leadline.catalog.texts import rank_texts, relevant_columns

__all__ = ["Catalog", "IndexReport", "TextIndex", "rank_texts", "relevant_columns"]
