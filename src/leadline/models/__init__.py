"""Language models, each named by a spec such as `tiny` or `ollama:qwen3`."""

from leadline.models.spec import check_spec, fetch_model, open_model

__all__ = ["check_spec", "fetch_model", "open_model"]
