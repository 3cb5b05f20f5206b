"""Sends each call to a tier, and remembers the plan."""
