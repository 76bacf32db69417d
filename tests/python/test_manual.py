"""The manual's Python runs and has the right types, and its reference lacks no name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import congru
import pytest
from harness import ROOT
from test_docs import blocks, pages_with
from toolchain import sh


def mypy(file):
    command = [sys.executable, "-m", "mypy", "--strict", file]
    environment = os.environ | {"MYPYPATH": str(ROOT / "python"), "PYTHONPATH": ""}
    return subprocess.run(command, capture_output=True, text=True, env=environment).stdout


@pytest.mark.parametrize("page", pages_with("python"))
def test_the_python_of_a_page_is_one_program(page):
    source = "\n".join(blocks(page, "python"))
    Path("page.py").write_text(source)
    promised = "".join(re.findall(r"^# Prints:\n((?:# .*\n)+)", source, re.MULTILINE))
    assert sh(sys.executable, "page.py") == re.sub(r"^# ", "", promised, flags=re.MULTILINE) != ""

    mistakes = ["congru.Map({1: 2})['a']"]
    if "class Num" in source:
        mistakes += ["Num('one')", "Num(size=1)", "Num(1).size", "Num(1).value = 2"]
    Path("page.py").write_text(source + "\n".join(mistakes))
    errors = mypy("page.py")
    first = source.count("\n") + 1
    assert [int(line) for line in re.findall(r":(\d+): error", errors)] == [*range(first, first + len(mistakes))], (
        errors
    )


def test_every_name_is_in_the_reference():
    words = set(re.findall(r"\w+", (ROOT / "docs/python-reference.md").read_text()))
    assert {*congru.__all__, *congru.loops.__all__, *congru.models.__all__} - words == set()
