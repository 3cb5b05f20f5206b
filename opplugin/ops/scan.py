"""The scan operators."""

__all__: list[str] = []
