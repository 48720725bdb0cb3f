"""Spreadsheets, data files, folders of them and data frames, as typed DuckDB tables."""

from leadline.sources.files.formats import holds_data
from leadline.sources.files.frames import FrameSource
from leadline.sources.files.source import FileSource

__all__ = ["FileSource", "FrameSource", "holds_data"]
