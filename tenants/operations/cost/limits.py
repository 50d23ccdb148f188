"""Azure's limits on one partition or container. tenants.tiers has those that tiers need."""

GB = 2**30
# Request units or entities a second.
PARTITION_TARGET = {"cosmos": 10_000, "tables": 2000}
PARTITION_BYTES = 20 * GB
CONTAINER_UNITS = 1_000_000
SERVERLESS_BYTES = 1024 * GB
# Azure raises the least throughput by so many request units a second for each gigabyte stored.
UNITS_A_GB = {"manual": 1, "autoscale": 10}
