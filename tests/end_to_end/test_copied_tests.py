"""A team copies the two packages and their tests, and nothing else."""

import shutil
import subprocess
import sys

from saas.local import CHECKOUT
from tests.support.demo import clean_environment

PACKAGES = ["storage_backends", "tenants"]


def test_the_packages_tests_need_nothing_else_of_the_checkout(tmp_path):
    for folder in [*PACKAGES, *(f"tests/{name}" for name in [*PACKAGES, "standins", "support"])]:
        shutil.copytree(CHECKOUT / folder, tmp_path / folder)
    (tmp_path / "tests/__init__.py").touch()
    for package in PACKAGES:
        # Collecting imports every test module. One test of each tree then runs.
        chosen = "test_a_members_book and embedded or test_loops and embedded"
        command = [sys.executable, "-m", "pytest", f"tests/{package}", "-k", chosen]
        done = subprocess.run(
            command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
