"""The layout operators."""

__all__: list[str] = []
