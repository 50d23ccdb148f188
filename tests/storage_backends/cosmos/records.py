from storage_backends.contract import Record, Write


def insert(partition, *keys, **fields):
    """Commit a record for each key, indexed by that key, and return the last."""
    records = [Record(key, "{}", indexes={"i": key}, **fields) for key in keys]
    records[-1].version = partition.commit([Write(None, record) for record in records])[-1]
    return records[-1]
