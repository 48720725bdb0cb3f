"""Results: summarised, stored, linked to and exported."""

from leadline.results.exports import check_export_path, export
from leadline.results.store import ResultStore

__all__ = ["ResultStore", "check_export_path", "export"]
