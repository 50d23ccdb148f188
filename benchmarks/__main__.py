import os
import platform
import time
from argparse import ArgumentParser

import django

from benchmarks import large, moves, neighbours, repository, tenancy, units, web
from benchmarks.rig import Rig

SECTIONS = {
    "web": web.run,
    "repository": repository.run,
    "large": large.run,
    "moves": moves.run,
    "units": units.run,
    "neighbours": neighbours.run,
    "tenancy": tenancy.run,
}

if __name__ == "__main__":
    parser = ArgumentParser(prog="scripts/bench", description="Print figures beside their peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--scale", type=float, default=1, help="multiply each size by this")
    parser.add_argument(
        "--quick", dest="scale", action="store_const", const=0.05, help="--scale 0.05"
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()}")
    if not options.scale > 0:
        parser.error("--scale must be above 0")
    versions = f"Python {platform.python_version()} and Django {django.__version__}"
    print(f"{versions} on {os.cpu_count()} {platform.machine()} cores, at scale {options.scale:g}.")
    for name in options.sections or SECTIONS:
        started = time.monotonic()
        print(f"\n## {name}", flush=True)
        # Servers of its own, so that no section's leftover work runs during the next.
        with Rig(options.scale) as rig:
            SECTIONS[name](rig)
        print(f"\n({time.monotonic() - started:.0f} s)")
