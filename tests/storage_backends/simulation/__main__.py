"""Run many seeds, or replay one."""

import sys
from argparse import ArgumentParser
from collections import Counter

from django.conf import settings

settings.configure(SECRET_KEY="simulation")

# Declaring a document reads the settings.
from tests.storage_backends.simulation.accounts import Accounts  # noqa: E402
from tests.storage_backends.simulation.caching import Caching  # noqa: E402
from tests.storage_backends.simulation.rollbacks import Rollbacks  # noqa: E402
from tests.storage_backends.simulation.world import simulate  # noqa: E402

parser = ArgumentParser(prog="python -m tests.storage_backends.simulation", description=__doc__)
parser.add_argument("--seed", type=int, default=0, help="the first seed")
parser.add_argument("--seeds", type=int, default=1, help="how many")
parser.add_argument("--trace", action="store_true", help="print every call")
parser.add_argument("--accounts", action="store_true", help="exercise declarations, not notes")
parser.add_argument("--rollbacks", action="store_true", help="also restore and lose the catalog")
parser.add_argument("--caching", action="store_true", help="read through the cache")
options = parser.parse_args()

kind, flag = (Accounts, " --accounts") if options.accounts else (None, "")
if options.rollbacks:
    kind, flag = Rollbacks, " --rollbacks"
if options.caching:
    kind, flag = Caching, " --caching"
seen = Counter()
for seed in range(options.seed, options.seed + options.seeds):
    try:
        seen += simulate(seed, show=print if options.trace else None, kind=kind)
    except BaseException:
        replay = f"{parser.prog}{flag} --seed {seed} --trace"
        print(f"Seed {seed} failed. Replay: {replay}", file=sys.stderr)
        raise
print(", ".join(f"{count:,} {event}" for event, count in seen.most_common()))
