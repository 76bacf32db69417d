"""The lists of digests that each release wrote still verify."""

import os
from pathlib import Path

import pytest
from harness import ROOT, run

FORMS = {"full": [], "structure": ["--structure"], "weights": ["--weights"]}
OLD = "OK (an old digest, from 0.1; hash the file again)"


def verdicts(listing, folder):
    lines = run("hash", *FORMS[listing.stem], "--check", listing, cwd=folder).stdout.splitlines()
    assert len(lines) == len(listing.read_text().splitlines())
    return dict(line.split(": ", 1) for line in lines)


@pytest.mark.parametrize("form", FORMS)
def test_own_lists(form):
    folder = ROOT / "tests/released/0.1"
    found = verdicts(folder / f"{form}.txt", folder)
    old = {name for name, verdict in found.items() if verdict != "OK"}
    assert {found[name] for name in old} == {OLD}
    assert all(name.startswith("odd/") or (form == "structure" and name.endswith(".onnx")) for name in old)
    if form == "full":  # One of the two ties has kept its digest, and the other now has it too.
        assert len([name for name in found if name.startswith("odd/")]) == len(old) + 1


@pytest.mark.parametrize("form", FORMS)
def test_the_latest_lists_have_the_digests_of_today(form):
    folder = ROOT / "tests/released/0.2"
    assert set(verdicts(folder / f"{form}.txt", folder).values()) == {"OK"}


def test_an_old_digest_of_another_model_fails():
    folder = ROOT / "tests/released/0.1"
    lines = (folder / "full.txt").read_text().replace("odd/omitted", "odd/outside").replace("odd/type", "odd/imports")
    assert run("hash", "--check", "-", input=lines, cwd=folder, expect=1).stdout.count("FAILED") == 2


@pytest.mark.parametrize("form", FORMS)
def test_outside_lists(form):
    if "CONGRU_RELEASED" not in os.environ:
        pytest.skip("CONGRU_RELEASED is not set")
    lists = Path(os.environ["CONGRU_RELEASED"])
    assert set(verdicts(lists / f"{form}.txt", lists.parent).values()) <= {"OK", OLD}
