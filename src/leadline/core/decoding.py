"""Finds out how a file's bytes spell its text."""

# Western European files would be taken for these more often than these are met: docs/figures.md.
_RARE = ("cp1257", "mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")


def encoding_of(data: bytes) -> str:
    """Name the likeliest codec for a file, or for its start."""
    import chardet

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        exclude_encodings=_RARE,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"
