"""The lists of digests that each release wrote still verify, as they are or through `hash --upgrade`."""

import os
from pathlib import Path

import pytest
from harness import ROOT, run

FORMS = {"full": [], "structure": ["--structure"], "weights": ["--weights"]}
OWN = ROOT / "tests/released"


def upgraded(listing, folder):
    """The files whose line changes. Only those fail before, and none fails after."""
    flags, before = FORMS[listing.stem], listing.read_text().splitlines()
    text = run("hash", *flags, "--upgrade", listing, cwd=folder).stdout
    changed = {old[66:] for old, new in zip(before, text.splitlines(), strict=True) if old != new}
    verdicts = run("hash", *flags, "--check", listing, cwd=folder, expect=1 if changed else 0).stdout.splitlines()
    assert {line.split(": ")[0] for line in verdicts if "hash --upgrade" in line} == changed
    run("hash", *flags, "--check", "-", input=text, cwd=folder)
    return changed


@pytest.mark.parametrize("form", FORMS)
def test_the_lists_of_the_first_release(form):
    changed = upgraded(OWN / f"0.1/{form}.txt", OWN / "0.1")
    assert all(name.startswith("odd/") or (form == "structure" and name.endswith(".onnx")) for name in changed)
    if form == "full":  # One of the two ties has kept its digest, and the other now has it too.
        assert len(changed) == (OWN / "0.1/full.txt").read_text().count("odd/") - 1


@pytest.mark.parametrize(
    ("form", "odd"), [("full", ["foreign", "twice", "typed"]), ("structure", ["foreign", "typed"]), ("weights", [])]
)
def test_the_lists_of_the_second_release(form, odd):
    # The GGUF file has a tensor with an outer axis of length one.
    assert upgraded(OWN / f"0.2/{form}.txt", OWN / "0.2") == {"weights.gguf", *(f"odd/{name}.onnx" for name in odd)}


def test_an_upgrade_keeps_all_but_the_digests_that_verify():
    folder = OWN / "0.2"
    old = {line[66:]: line[:64] for line in (folder / "full.txt").read_text().splitlines()}
    new = run("hash", "odd/twice.onnx", cwd=folder).stdout[:64]
    text = (
        "\ufeff# Ours\n\n {0}  odd/twice.onnx\nCONGRU (odd/twice.onnx) = {0}\n"
        + f"{old['odd/twice.onnx']}  graph.onnx\n"
    )
    done = run("hash", "--upgrade", "-", input=text.format(old["odd/twice.onnx"].upper()), cwd=folder, expect=1)
    assert done.stdout == text.format(new) and "graph.onnx: FAILED" in done.stderr


def test_an_old_digest_of_another_model_fails():
    folder = OWN / "0.1"
    lines = (folder / "full.txt").read_text().replace("odd/omitted", "odd/outside").replace("odd/type", "odd/imports")
    assert run("hash", "--upgrade", "-", input=lines, cwd=folder, expect=1).stderr.count("FAILED") == 2


@pytest.mark.parametrize("release", [".", "0.2"])
@pytest.mark.parametrize("form", FORMS)
def test_outside_lists(form, release):
    if "CONGRU_RELEASED" not in os.environ:
        pytest.skip("CONGRU_RELEASED is not set")
    lists = Path(os.environ["CONGRU_RELEASED"])
    upgraded(lists / release / f"{form}.txt", lists.parent)
