"""Deterministic simulation of live moves.

The real documents, store, commit, mover and purge code runs on engines kept in memory. A seeded
scheduler owns time and chance, and decides at every storage, file and catalog call who goes next
and what goes wrong.

`python -m tests.storage_backends.simulation --seed N --trace` replays one history.
"""
