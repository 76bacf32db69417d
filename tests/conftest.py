import os
import sys

import pytest

pytest.register_assert_rewrite("harness", "judge")

from harness import BUILD, ROOT  # noqa: E402

# The package is the one in the build folder, here and in child processes.
sys.path.append(str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join([str(BUILD / "python"), str(ROOT / "tests/python")])


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
