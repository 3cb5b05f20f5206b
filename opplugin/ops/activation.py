"""The activation operators."""

__all__: list[str] = []
