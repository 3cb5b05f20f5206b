"""The normalization operators."""

__all__: list[str] = []
