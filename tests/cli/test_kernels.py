"""The command on .loops files, and the example that caches them."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, digest, refusal, report, run

MATMUL = (ROOT / "examples/kernels/matmul.loops").read_text()
RENAMED = re.sub(
    r"\btile\b",
    "sums",
    re.sub(r"\bp\b", "inner", MATMUL.replace("a[i0 + i, p] * b[p, j0 + j]", "b[p, j + j0] * a[i + i0, p]")),
)


def write(name, text):
    Path(name).write_text(text, newline="")
    return name


def test_renaming_and_swapping_keep_the_hash():
    a, b = (
        write("a.loops", MATMUL),
        write("b.LOOPS", "\ufeff" + RENAMED.replace("kernel matmul", "kernel other").replace("\n", "\r\n")),
    )
    assert digest(a) == digest(b) == "b55c1f4535c59c733fc16e8dd666f1ed4d57d89a74a256a8083c2a9748db782f"
    run("diff", a, b)


def test_a_changed_bound_or_an_added_statement_is_one_line():
    a = write("a.loops", MATMUL)
    bound = run("diff", a, write("b.loops", RENAMED.replace("in 0..k", "in 0..k - 1")), expect=1).stdout
    assert bound.splitlines()[1:] == ["code: 1 changed", "  ~ body*6.stmts[1].end: k -> k - 1"]
    added = run("diff", a, write("b.loops", MATMUL.replace("= 0.0;", "= 0.0; eval i + 1;")), expect=1).stdout
    assert added.splitlines()[2:] == ["  + body*6.stmts[1]: eval i + 1;"]


def test_a_deep_change_is_named_by_the_end_of_its_path():
    def chain(last):
        return "kernel k(x: f32) {" + "var t: f32; t = x;" * 1000 + f"eval x * {last};}}"

    (change,) = report("diff", write("a.loops", chain(1.5)), write("b.loops", chain(2.5)), expect=1)["changes"]
    assert change["name"] == "...stmts[1].expr.rhs.value at depth 3004"


def test_dedup_is_cse():
    source = ROOT / "examples/kernels/softmax.loops"
    assert report("dedup", source, "-o", "out.loops") == {"dry_run": False, "temporaries": 1, "reuses": 1}
    assert Path("out.loops").read_text().count("exp(") == 1
    run("dedup", source, "-o", "new/")
    assert Path("new/softmax.loops").read_text() == Path("out.loops").read_text()
    assert "out.loops/" in refusal("dedup", source, "-o", "out.loops/")
    assert report("stats", source)[0]["operators"]["Exp"] == 2 and report("stats", source)[0]["repeated_nodes"] == 1
    text = "# kept\nkernel k(n: i64, spare: f32) { var idle: f32; eval n; }"
    run("dedup", write("plain.loops", text), "-o", "out.loops")
    assert Path("out.loops").read_text() == text and report("stats", "out.loops")[0]["unused"] == ["spare", "idle"]


def test_an_error_names_the_file_line_and_column():
    assert (
        refusal("hash", write("bad.loops", "kernel k() {\n  eval 1\n}"))
        == "congru: bad.loops:3:1: expected ';', found '}'\n"
    )
    assert "a kernel, where a model is needed" in refusal("hash", "--weights", write("a.loops", MATMUL))


def test_the_cache_hits_on_a_renamed_kernel_in_another_process():
    def lookup(text):
        return subprocess.run(
            [BUILD / "bin/kernel_cache", "cache", write("k.loops", text)], capture_output=True, text=True, check=True
        ).stdout

    first = lookup(MATMUL)
    assert first.startswith("miss\nkernel matmul(")
    assert lookup(RENAMED) == first.replace("miss", "hit", 1)
    assert lookup(MATMUL.replace("step 4", "step 2")).startswith("miss")


STEPS = [
    "var p: f32; p = a[0];",
    "var q: f32; q = p * p;",
    "var r: f32; r = q + p;",
    "var s: f32; s = exp(r);",
    "c[0] = s;",
]


@pytest.mark.parametrize("place", range(len(STEPS)))
@pytest.mark.parametrize(
    ("new", "count"), [("var z: f32; z = 1.0;", 1), ("c[0] = 0.0;", 1), ("c[0] = 0.0; var z: f32; z = 1.0;", 2)]
)
def test_diff_reports_inserted_steps_and_still_sees_other_edits(place, new, count):
    def write(name, steps):
        Path(name).write_text("kernel k(a: input f32[1], c: output f32[1]) {\n" + "\n".join(steps) + "\n}")
        return name

    plain, longer = write("a.loops", STEPS), write("b.loops", [*STEPS[:place], new, *STEPS[place:]])
    assert len(report("diff", plain, longer, expect=1)["changes"]) == count
    edited = write("c.loops", [step.replace("a[0]", "-a[0]") for step in STEPS])
    assert len(report("diff", longer, edited, expect=1)["changes"]) == count + 1
