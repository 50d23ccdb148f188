"""Moves among real processes that are killed, and over a network that misbehaves."""
