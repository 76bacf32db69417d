"""The lists of digests that each release wrote still verify."""

import os
from pathlib import Path

import pytest
from harness import ROOT, run

FORMS = {"full": [], "structure": ["--structure"], "weights": ["--weights"]}


def verdicts(listing, folder):
    lines = run("hash", *FORMS[listing.stem], "--check", listing, cwd=folder).stdout.splitlines()
    assert len(lines) == len(listing.read_text().splitlines())
    return dict(line.split(": ", 1) for line in lines)


@pytest.mark.parametrize("form", FORMS)
def test_own_lists(form):
    folder = ROOT / "tests/released/0.1"
    assert set(verdicts(folder / f"{form}.txt", folder).values()) == {"OK"}


@pytest.mark.parametrize("form", FORMS)
def test_outside_lists(form):
    if "CONGRU_RELEASED" not in os.environ:
        pytest.skip("CONGRU_RELEASED is not set")
    lists = Path(os.environ["CONGRU_RELEASED"])
    assert set(verdicts(lists / f"{form}.txt", lists.parent).values()) == {"OK"}
