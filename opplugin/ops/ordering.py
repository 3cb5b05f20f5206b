"""The ordering operators."""

__all__: list[str] = []
