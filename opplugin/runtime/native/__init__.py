"""The compiled part of a call: plan lookup, guards, allocation and threads. Written in kernel code."""
