from django.dispatch import Signal

# Sent once with `move`, after the catalog has recorded that it is done, cancelled or failed.
move_ended = Signal()
# Sent with a retired `placement` and its tenant's `home`, before each step of its purge. A receiver
# returns False while it has yet to take something out.
purge_due = Signal()
