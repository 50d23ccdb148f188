"""The project that the two packages are tested in: a new one, set up as the tutorial says."""

import tomllib
from pathlib import Path

ADDITIONS = tomllib.loads(Path(__file__).with_name("tutorial.toml").read_text())
