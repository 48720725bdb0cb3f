"""Everything that holds data: databases, files, ledgers and servers."""

from leadline.sources.opening import open_sources
from leadline.sources.workbench import Workbench

__all__ = ["Workbench", "open_sources"]
