"""Finds out how a file's bytes spell its text."""


def encoding_of(data: bytes) -> str:
    """Name the likeliest codec for a file, or for its start."""
    import chardet

    # Windows code pages would be taken for these more often than these are met: docs/figures.md.
    eras = ~(chardet.EncodingEra.DOS | chardet.EncodingEra.LEGACY_ISO)
    found = chardet.detect(data, encoding_era=eras, prefer_superset=True, compat_names=False)
    return found["encoding"] or "utf-8"
