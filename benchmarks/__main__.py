import os
import platform
import time
from argparse import ArgumentParser

from benchmarks import azure, features, moves, neighbours, tenancy, units, web
from benchmarks.rig import Rig

SECTIONS = {
    "web": web.run,
    "tenancy": tenancy.run,
    "moves": moves.run,
    "azure": azure.run,
    "units": units.run,
    "neighbours": neighbours.run,
    "features": features.run,
}

if __name__ == "__main__":
    parser = ArgumentParser(prog="scripts/bench", description="Print figures beside their peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="a twentieth of each size")
    options = parser.parse_args()
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()}")
    print(f"Python {platform.python_version()} on {os.cpu_count()} {platform.machine()} cores.")
    with Rig(scale=0.05 if options.quick else 1) as rig:
        for name in options.sections or SECTIONS:
            started = time.monotonic()
            print(f"\n## {name}")
            SECTIONS[name](rig)
            print(f"\n({time.monotonic() - started:.0f} s)")
