"""Run many seeds, or replay one."""

import sys
from argparse import ArgumentParser
from collections import Counter

from django.conf import settings

from tests.storage_backends.simulation.world import simulate

parser = ArgumentParser(prog="python -m tests.storage_backends.simulation", description=__doc__)
parser.add_argument("--seed", type=int, default=0, help="the first seed")
parser.add_argument("--seeds", type=int, default=1, help="how many")
parser.add_argument("--trace", action="store_true", help="print every call")
options = parser.parse_args()
settings.configure(SECRET_KEY="simulation")

seen = Counter()
for seed in range(options.seed, options.seed + options.seeds):
    try:
        seen += simulate(seed, show=print if options.trace else None)
    except BaseException:
        print(f"Seed {seed} failed. Replay: {parser.prog} --seed {seed} --trace", file=sys.stderr)
        raise
print(", ".join(f"{count:,} {event}" for event, count in seen.most_common()))
