"""Benchmarks of whole processes: the command and the compiler."""

import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from in_python import python_matmul
from workloads import workload

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/bench"
CONGRU, OUT = BUILD / "bin/congru", BUILD / "out"
PATIENCE = 60  # Seconds. A peer that is stopped then is shown with that time.
Command = Sequence[str | Path]


class Row(NamedTuple):
    work: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float = 0
    case: str = ""  # Its column, in a table that has several.


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def data(name: str) -> Path:
    return workload(BUILD / "data", name)


def cost(command: Command) -> Cost:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    os.sync()
    start = time.perf_counter()
    # GNU time, because a child of this process would inherit its peak memory.
    done = subprocess.run(
        ["time", "-f", "%M %U %S", "timeout", str(PATIENCE), *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 124) and (done.returncode, command[1]) != (1, "diff"):
        raise RuntimeError(f"{command} failed: {done.stderr}")
    kibibytes, user, system = map(float, done.stderr.split()[-3:])
    return Cost(seconds, kibibytes * 1024 / 1e6, max(user + system, 0.01))


def race(*commands: Command, rounds: int = 7) -> list[Cost]:
    """The commands take turns, with their inputs in the page cache. Each keeps its best time and its worst memory."""
    turns = [[cost(command) for command in commands] for _ in range(rounds)]
    return [
        Cost(min(c.seconds for c in costs), max(c.megabytes for c in costs), min(c.cpu_seconds for c in costs))
        for costs in zip(*turns, strict=True)
    ]


def rows(work: str, ours: Cost, peer: str, theirs: Cost) -> Iterator[Row]:
    yield Row(work, "s", ours.seconds, peer, theirs.seconds, "wall time")
    yield Row(work, "s", ours.cpu_seconds, peer, theirs.cpu_seconds, "CPU time")
    yield Row(work, "MB", ours.megabytes, peer, theirs.megabytes, "memory")


def dedup(source: Path) -> Command:
    return [CONGRU, "dedup", source, "-o", OUT / source.name]


def diff(a: str, b: str) -> Command:
    return [CONGRU, "diff", data(a), data(b)]


def copy(source: Path) -> Command:
    return ["sh", "-c", 'cp "$@" && sync', "sh", *source.parent.glob(f"{source.stem}.[od][na][nt][xa]"), OUT]


def python_peers(work: str, source: Path, ours: Cost, peers: list[str]) -> Iterator[Row]:
    for peer in peers:
        (theirs,) = race(
            [sys.executable, ROOT / "bench/peers.py", peer, source, OUT / source.name],
            rounds=2 if peer == "onnx-ir" else 1,
        )
        yield from rows(work, ours, peer + (" (stopped)" if theirs.seconds >= PATIENCE else ""), theirs)


def bench_dedup() -> Iterator[Row]:
    for work, name, peers in (
        ("dedup 1 GB", "big.onnx", ["onnx-ir", "onnxoptimizer", "onnxslim"]),
        ("dedup 1 GB, external", "big_external.onnx", ["onnx-ir"]),
        ("dedup 1 GB, in Constant nodes", "constants.onnx", []),
    ):
        ours, floor = race(dedup(data(name)), copy(data(name)))
        yield from rows(work, ours, "cp and sync", floor)
        yield from python_peers(work, data(name), ours, peers)
    work = "dedup 200,000 nodes"
    ours, tenth = race(dedup(data("wide.onnx")), dedup(data("wide_20k.onnx")))
    yield from rows(work, ours, "a tenth", tenth)
    yield from python_peers(work, data("wide.onnx"), ours, ["onnx-ir", "onnxoptimizer", "onnxslim"])
    ours, theirs = race(dedup(data("loops.onnx")), [CONGRU, "hash", data("loops.onnx")])
    yield from rows("dedup 2,500 Loops", ours, "its hash", theirs)


def bench_edit() -> Iterator[Row]:
    def edit(source: Path) -> Command:
        return [BUILD / "bin/bench_edit", source, OUT / source.name]

    for work, name in (
        ("edit 200,000 nodes", "wide.onnx"),
        ("edit 1 GB", "big.onnx"),
        ("edit 1 GB, external", "big_external.onnx"),
    ):
        source, is_wide = data(name), name == "wide.onnx"
        ours, other = race(edit(source), edit(data("wide_20k.onnx")) if is_wide else copy(source))
        yield from rows(work, ours, "a tenth" if is_wide else "cp and sync", other)
        (theirs,) = race([sys.executable, ROOT / "bench/peers.py", "onnx-ir edit", source, OUT / name], rounds=3)
        yield from rows(work, ours, "onnx-ir", theirs)


def bench_hash() -> Iterator[Row]:
    for work, name in (("hash 1 GB of ONNX", "big.onnx"), ("hash 1 GB of safetensors", "big.safetensors")):
        ours, theirs = race([CONGRU, "hash", data(name)], ["openssl", "sha256", data(name)])
        yield from rows(work, ours, "openssl sha256", theirs)
    ours, theirs = race([CONGRU, "hash", data("big.gguf")], [CONGRU, "hash", data("big.safetensors")])
    yield from rows("hash 1 GB of GGUF", ours, "of safetensors", theirs)
    for kind, name in (("ONNX", "big.onnx"), ("safetensors", "big.safetensors"), ("GGUF", "big.gguf")):
        ours, theirs = race([CONGRU, "stats", data(name)], [CONGRU, "hash", data(name)])
        yield from rows(f"stats of 1 GB of {kind}", ours, "its hash", theirs)
    pair = data("big.onnx"), data("big_changed.onnx")
    ours, theirs = race([CONGRU, "diff", *pair], ["sh", "-c", 'cmp -l "$@"; test $? = 1', "sh", *pair])
    yield from rows("diff 1 GB, one weight", ours, "cmp -l", theirs)
    ours, theirs = race(diff("wide.onnx", "wide_changed.onnx"), dedup(data("wide.onnx")))
    yield from rows("diff 200,000 nodes, one inserted", ours, "one dedup", theirs)
    many, few = data("experts.safetensors"), data("experts_1k.safetensors")
    ours, tenth = race(
        [CONGRU, "diff", many, many.with_suffix(".onnx")], [CONGRU, "diff", few, few.with_suffix(".onnx")]
    )
    yield from rows("diff 10,000 weights and their export", ours, "a tenth", tenth)

    ours, theirs = race(
        diff("i8.safetensors", "tuned_i8.safetensors"), diff("f32.safetensors", "tuned_f32.safetensors"), rounds=3
    )
    yield from rows("diff 128 million weights of i8, all tuned", ours, "of f32", theirs)

    def against_tuned(name: str, suffix: str) -> Command:
        return [CONGRU, "diff", *(data(f"{start}{name}.safetensors").with_suffix(suffix) for start in ("", "tuned_"))]

    for kind, suffix in (("in a file of weights", ".safetensors"), ("in a graph", ".onnx")):
        ours, tenth = race(against_tuned("experts", suffix), against_tuned("experts_1k", suffix))
        yield from rows(f"diff 10,000 weights, renamed and tuned, {kind}", ours, "a tenth", tenth)


def bench_large() -> Iterator[Row]:
    def commands(source: Path) -> list[Command]:
        return [[CONGRU, "stats", source], [CONGRU, "hash", source], dedup(source)]

    for large, small in zip(commands(data("layers_10.onnx")), commands(data("layers_1.onnx")), strict=True):
        ours, tenth = race(large, small, rounds=3)
        yield from rows(f"{large[1]} 10 GB", ours, "a tenth", tenth)
    (floor,) = race(copy(data("layers_10.onnx")), rounds=2)
    yield from rows("dedup 10 GB", ours, "cp and sync", floor)
    ours, tenth = race(
        diff("half_10.onnx", "half_10_changed.onnx"), diff("half_1.onnx", "half_1_changed.onnx"), rounds=3
    )
    yield from rows("diff two models of 5 GB, one weight", ours, "a tenth", tenth)


def bench_loops() -> Iterator[Row]:
    def ours(*arguments: str | Path) -> float:
        return float(subprocess.check_output([BUILD / "bin/bench_loops", *arguments]))

    def mlir_pass(option: str, title: str, source: Path) -> float:
        command: Command = ["mlir-opt-19", option, "--verify-each=0", "--mlir-timing", source.with_suffix(".mlir")]
        report = subprocess.run([*command, "-o", os.devnull], capture_output=True, text=True, check=True).stderr
        return float(next(line for line in report.splitlines() if line.endswith(title)).split()[0])

    large, small = data("large.loops"), data("small.loops")
    turns = [(ours("cse", large), mlir_pass("--cse", " CSE", large), ours("cse", small)) for _ in range(7)]
    alone, theirs, tenth = map(min, zip(*turns, strict=True))
    yield Row("CSE of 10^6 nodes, the pass alone", "s", alone, "MLIR", theirs)
    yield Row("CSE of 10^6 nodes, the pass alone", "s", alone, "a tenth", tenth)
    whole, whole_tenth = race(dedup(large), dedup(small))
    yield Row("the same by the command, from text to text", "s", whole.seconds, "a tenth", whole_tenth.seconds)
    foldable = data("foldable.loops")
    one_round = "--canonicalize=max-iterations=1 region-simplify=disabled"
    turns = [
        (ours("folds", foldable), ours("simplify", foldable), mlir_pass(one_round, " Canonicalizer", foldable))
        for _ in range(5)
    ]
    folded, simplified, theirs = map(min, zip(*turns, strict=True))
    yield Row("15 folds and identities over 10^6 nodes", "s", folded, "MLIR", theirs)
    yield Row("simplify on the same", "s", simplified, "MLIR", theirs)
    pairs = [(ours(ROOT / "examples/kernels/matmul.loops"), python_matmul()) for _ in range(7)]
    interpreted, theirs = map(min, zip(*pairs, strict=True))
    yield Row("interpret a multiply-add", "ns", interpreted, "CPython", theirs)


def fifty_nodes() -> str:
    kinds = [
        ("Ref<Expr> a, b;", "commutative(a, b)"),
        ("String a; Array<Ref<Expr>> b;", "a, b"),
        ("double a; int b;", "a, ignored(b)"),
        ("Ref<Expr> a, b, c;", "c, binds(a, b)"),
        ("Map<String, Value> a; Ref<Expr> b;", "a, b"),
    ]
    lines = ["#include <congru/congru.hpp>", "using namespace congru;", "struct Expr : Node {};"]
    for i, (fields, line) in enumerate(kinds * 10):
        lines.append(f'struct N{i} : Expr {{ {fields} CONGRU_NODE("N{i}", {line}); }};')
        lines.append(f"Ref<Expr> make{i}(const N{i}& n) {{ return make<N{i}>(n.a, n.b); }}")
    return "\n".join(lines)


def hundred_rules() -> str:
    """For the nodes of `fifty_nodes` that have two operands."""
    lines = ["#include <congru/passes.hpp>", "Rules all_rules() {", "const Hole<Expr> x, y, z;", "Rules rules;"]
    for outer, inner in itertools.product(range(0, 50, 5), repeat=2):
        shape = f"pattern<N{outer}>(pattern<N{inner}>(x, y), z)"
        lines.append(f'rules.add("{outer} {inner}", {shape}, pattern<N{inner}>(x, z));')
    return "\n".join([*lines, "return rules;", "}"])


def bench_compile() -> Iterator[Row]:
    tvm = find_spec("tvm_ffi")
    assert tvm and tvm.origin
    flags: Command = [
        "c++",
        "-std=c++20",
        "-O2",
        "-c",
        "-xc++",
        os.devnull,
        "-o",
        os.devnull,
        "-I",
        ROOT / "include",
        "-I",
        Path(tvm.origin).parent / "include",
    ]
    ours, theirs = race(
        *([*flags, "-include", header] for header in ("congru/containers/map.hpp", "tvm/ffi/container/map.h"))
    )
    yield Row("compile the map header", "s", ours.seconds, "tvm", theirs.seconds)
    nodes = OUT.with_name("nodes.cpp")
    compile_nodes: Command = ["c++", "-std=c++20", "-O2", "-c", nodes, "-o", os.devnull, "-I", ROOT / "include"]
    for work, rules in (("and make each", ""), ("and 100 rules", hundred_rules())):
        nodes.write_text(f"{fifty_nodes()}\n{rules}")
        (ours,) = race(compile_nodes, rounds=3)
        yield Row(f"compile 50 nodes, {work}", "s", ours.seconds)
