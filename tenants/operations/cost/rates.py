"""What a request takes from a store. Forecasts assume these, and nothing else states them.

They are about the tracker's with nothing cached, from "Request units" in docs/performance.md. A
read is the mean of a list and a detail, and a write that of a create and a close with their upkeep.
"""

UNITS_A_READ, UNITS_A_WRITE = 9.0, 45.0
ENTITIES_A_READ, ENTITIES_A_WRITE = 27.0, 12.0
TRANSACTIONS_A_READ, TRANSACTIONS_A_WRITE = 2.0, 3.5
# For a tenant that has yet to run on Cosmos DB, and whose calls are mostly reads.
UNITS_A_CALL = UNITS_A_READ / TRANSACTIONS_A_READ
