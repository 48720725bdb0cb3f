"""A query as written, with its names resolved. It grants nothing: that is the guard's job."""

from leadline.query.resolved import Origin, Relation, ResolvedQuery

__all__ = ["Origin", "Relation", "ResolvedQuery"]
