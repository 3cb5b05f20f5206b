"""Drivers own axes, strides, tiles and accumulation, so that an op brings only its arithmetic."""
