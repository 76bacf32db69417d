"""Replays the fuzzers' seeds, and the inputs that once found a fault."""

import subprocess
from pathlib import Path

from harness import BUILD, ROOT
from seeds import TARGETS, write_seeds


def test_replay():
    write_seeds("seeds")
    for target in TARGETS:
        inputs = [*Path("seeds", target).iterdir(), *ROOT.glob(f"tests/fuzz/regressions/{target}/*")]
        subprocess.run([BUILD / f"bin/fuzz_{target}", *inputs], check=True)
