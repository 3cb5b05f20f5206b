"""The ternary operators."""

__all__: list[str] = []
