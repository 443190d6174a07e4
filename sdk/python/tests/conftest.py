import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def command():
    """Runs the `zkmbc` on PATH."""

    def run(*arguments, check=True, **options):
        return subprocess.run(["zkmbc", *arguments], stdout=subprocess.PIPE, check=check, **options)

    return run
