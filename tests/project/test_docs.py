"""Every example in the docs and in examples/ runs, and prints what it says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run
from toolchain import program, promised_output, sh

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("cpp"))
def test_the_cpp_of_a_page_is_one_program(page):
    source = "\n".join(blocks(page, "cpp"))
    assert sh(program(source)) == promised_output(source) != ""


@pytest.mark.parametrize("page", pages_with("loops"))
def test_kernels_parse(page):
    for text in blocks(page, "loops"):
        Path("k.loops").write_text(text)
        run("hash", "k.loops")


@pytest.mark.parametrize("page", pages_with("console"))
def test_sessions_are_as_shown(page):
    shutil.copytree(ROOT / "examples", "examples")
    sh(sys.executable, "examples/make_tied.py", "examples/tied.onnx")
    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        assert (
            subprocess.run(command, shell=True, capture_output=True, text=True, env=environment, check=False).stdout
            == shown
        )


@pytest.mark.parametrize("name", ["calculator", "lambda", "ssa"])
def test_example(name):
    assert sh(BUILD / "bin" / name) == promised_output((ROOT / f"examples/{name}.cpp").read_text())


def test_the_example_compiler_finds_its_cache_after_a_field_is_added():
    folder = ROOT / "examples/vectors"
    assert sh(BUILD / "bin/vectors") == promised_output((folder / "main.cpp").read_text())
    (entry,) = Path().glob("?" * 64)
    written = entry.stat().st_mtime_ns
    for name in ("passes.hpp", "main.cpp"):
        shutil.copy(folder / name, name)
    later = (folder / "ir.hpp").read_text().replace("std::int64_t value;", "std::int64_t value; int bits = 64;")
    Path("ir.hpp").write_text(later.replace('"vectors.Num", value', '"vectors.Num", value, added(bits)'))
    assert sh(program(Path("main.cpp").read_text())) == promised_output((folder / "main.cpp").read_text())
    assert [path.stat().st_mtime_ns for path in Path().glob("?" * 64)] == [written]


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\w`?\]\(([^):# ]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_every_option_is_in_the_man_page_the_completions_and_the_manual():
    manual = sh("man", "--warnings", "-l", ROOT / "share/man/congru.1")
    assert "warning" not in manual
    for command in ("dedup", "stats", "hash", "diff"):
        options = set(re.findall(r"--[a-z-]+", run(command, "--help").stdout.partition("Examples")[0]))
        script = f'source {ROOT}/share/completion/congru; COMP_WORDS=(congru {command} -); COMP_CWORD=2; _congru; echo "${{COMPREPLY[@]}}"'
        assert set(sh("bash", "-c", script).split()) == options
        for text in (manual, (ROOT / "share/completion/_congru").read_text(), (ROOT / "docs/command.md").read_text()):
            assert all(option in text for option in options)


def test_every_public_name_is_in_the_manual():
    words = set(re.findall(r"\w+", " ".join(page.read_text() for page in ROOT.glob("docs/*.md"))))
    types = r"^(?:struct|class|enum class|using|concept|#define) (\w+)"
    functions = r"^(?![ /#}]|template|static_assert|CONGRU)[^(=\n]*?[ &*](\w+)\("
    missing = set()
    for header in ROOT.glob("include/congru/**/*.hpp"):
        if "detail" not in header.parts:
            text = re.sub(
                r"(?ms)^namespace (\w+::)*detail\b.*?^\}  // namespace (\w+::)*detail", "", header.read_text()
            )
            missing |= {name for form in (types, functions) for name in re.findall(form, text, re.MULTILINE)} - words
    assert {name for name in missing if not name.startswith("CONGRU_DETAIL_")} == set()
