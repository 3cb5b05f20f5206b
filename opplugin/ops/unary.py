"""The unary operators."""

__all__: list[str] = []
