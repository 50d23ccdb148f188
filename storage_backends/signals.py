"""Signals around whatever changes how much the active tenant stores. The sender is always None.

A receiver of the first two may raise to refuse, and then nothing is written.
"""

from django.dispatch import Signal

# `name` and `size`, before a new file is stored.
file_saving = Signal()
# `writes`, before each attempt to commit documents.
committing = Signal()
# `writes`, once they have been committed.
committed = Signal()
# `name` and `size`, once a file that no record names has been deleted.
file_deleted = Signal()
