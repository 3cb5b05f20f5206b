"""`python -m opplugin`."""

from opplugin.cli import app

app(prog_name="opplugin")
