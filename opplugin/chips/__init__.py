"""Chip profiles: which dtypes each chip takes, and on which core. Only their names load with opplugin."""

HOST = "host"
ASCEND = ("ascend910", "ascend910b", "ascend310p", "ascend950")


def canonical_name(name: str) -> str:
    """A profile's name as typed, in its one spelling."""
    canonical = name.strip().lower()
    if canonical not in (HOST, *ASCEND):
        raise ValueError(f"choose one of {', '.join((HOST, *ASCEND))}")
    return canonical
