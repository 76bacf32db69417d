"""Benchmarks of whole processes: the command and the compiler."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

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
    peer: str
    theirs: float
    target: float = 0  # The least that `theirs / ours` should be.


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def data(name: str) -> Path:
    return workload(BUILD / "data", name)


def cost(command: Command) -> Cost:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    os.sync()
    start = time.perf_counter()
    # GNU time, because a child of this process would inherit its peak memory.
    done = subprocess.run(
        ["time", "-f", "%M", "timeout", str(PATIENCE), *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 124) and (done.returncode, command[1]) != (1, "diff"):
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def race(*commands: Command, rounds: int = 7) -> list[Cost]:
    """The commands take turns, with their inputs in the page cache. Each keeps its best time and its worst memory."""
    turns = [[cost(command) for command in commands] for _ in range(rounds)]
    return [Cost(min(c.seconds for c in costs), max(c.megabytes for c in costs)) for costs in zip(*turns, strict=True)]


def dedup(source: Path) -> Command:
    return [CONGRU, "dedup", source, "-o", OUT / source.name]


def copy(source: Path) -> Command:
    return ["sh", "-c", 'cp "$@" && sync', "sh", *source.parent.glob(f"{source.stem}.[od][na][nt][xa]"), OUT]


def python_peers(work: str, source: Path, ours: Cost, targets: dict[str, float]) -> Iterator[Row]:
    for peer, target in targets.items():
        (theirs,) = race(
            [sys.executable, ROOT / "bench/peers.py", peer, source, OUT / source.name],
            rounds=2 if peer == "onnx-ir" else 1,
        )
        name = peer + (" (stopped)" if theirs.seconds >= PATIENCE else "")
        yield Row(work, "s", ours.seconds, name, theirs.seconds, target)
        yield Row(f"{work}: memory", "MB", ours.megabytes, name, theirs.megabytes)


def bench_dedup() -> Iterator[Row]:
    for work, name, peers in (
        ("dedup 1 GB", "big.onnx", ["onnx-ir", "onnxoptimizer", "onnxslim"]),
        ("dedup 1 GB, external", "big_external.onnx", ["onnx-ir"]),
        ("dedup 1 GB, in Constant nodes", "constants.onnx", []),
    ):
        ours, floor = race(dedup(data(name)), copy(data(name)))
        yield Row(work, "s", ours.seconds, "cp and sync", floor.seconds, 1 / 1.3)
        yield Row(f"{work}: memory", "MB", ours.megabytes, "limit", 256, 1)
        yield from python_peers(work, data(name), ours, dict.fromkeys(peers, 0))
    work = "dedup 200,000 nodes"
    ours, tenth = race(dedup(data("wide.onnx")), dedup(data("wide_20k.onnx")))
    yield Row(work, "s", ours.seconds, "a tenth of the nodes", tenth.seconds, 1 / 15)
    yield Row(f"{work}: memory", "MB", ours.megabytes, "limit", 150, 1)
    yield from python_peers(work, data("wide.onnx"), ours, {"onnx-ir": 25, "onnxoptimizer": 0, "onnxslim": 0})


def bench_hash() -> Iterator[Row]:
    for work, name in (("hash 1 GB of ONNX", "big.onnx"), ("hash 1 GB of safetensors", "big.safetensors")):
        ours, theirs = race([CONGRU, "hash", data(name)], ["openssl", "sha256", data(name)])
        yield Row(work, "s", ours.seconds, "openssl sha256", theirs.seconds, 1.5)
        yield Row(f"{work}: memory", "MB", ours.megabytes, "limit", 256, 1)
    pair = data("big.onnx"), data("big_changed.onnx")
    ours, theirs = race([CONGRU, "diff", *pair], ["sh", "-c", 'cmp -l "$@"; test $? = 1', "sh", *pair])
    yield Row("diff 1 GB, one weight", "s", ours.seconds, "cmp -l", theirs.seconds, 1 / 1.5)
    yield Row("diff 1 GB, one weight: memory", "MB", ours.megabytes, "limit", 256, 1)
    ours, theirs = race([CONGRU, "diff", data("wide.onnx"), data("wide_changed.onnx")], dedup(data("wide.onnx")))
    yield Row("diff 200,000 nodes, one inserted", "s", ours.seconds, "one dedup", theirs.seconds, 1 / 5)
    many, few = data("experts.safetensors"), data("experts_1k.safetensors")
    ours, tenth = race(
        [CONGRU, "diff", many, many.with_suffix(".onnx")], [CONGRU, "diff", few, few.with_suffix(".onnx")]
    )
    yield Row(
        "diff 10,000 weights and their export", "s", ours.seconds, "a tenth of the weights", tenth.seconds, 1 / 15
    )


def bench_large() -> Iterator[Row]:
    def commands(source: Path) -> list[Command]:
        return [[CONGRU, "stats", source], [CONGRU, "hash", source], [CONGRU, "diff", source, source], dedup(source)]

    for large, small in zip(commands(data("layers_10.onnx")), commands(data("layers_1.onnx")), strict=True):
        ours, tenth = race(large, small, rounds=3)
        yield Row(f"{large[1]} 10 GB", "s", ours.seconds, "a tenth of the data", tenth.seconds, 1 / 15)
        yield Row(f"{large[1]} 10 GB: memory", "MB", ours.megabytes, "limit", 256, 1)
    (floor,) = race(copy(data("layers_10.onnx")), rounds=2)
    yield Row("dedup 10 GB", "s", ours.seconds, "cp and sync", floor.seconds)


def bench_loops() -> Iterator[Row]:
    large, small = data("large.loops"), data("small.loops")
    mlir: Command = ["mlir-opt-19", "--cse", large.with_suffix(".mlir"), "-o", OUT / "out.mlir"]
    cse, hashed, small_cse, small_hashed, theirs = race(
        dedup(large), [CONGRU, "hash", large], dedup(small), [CONGRU, "hash", small], mlir
    )
    yield Row("CSE of 10^6 nodes, text to text", "s", cse.seconds, "mlir-opt --cse", theirs.seconds, 3)
    yield Row(
        "parse, hash and CSE of 10^6 nodes",
        "s",
        cse.seconds + hashed.seconds,
        "a tenth of the nodes",
        small_cse.seconds + small_hashed.seconds,
        1 / 15,
    )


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
    yield Row("compile the map header", "s", ours.seconds, "tvm", theirs.seconds, 1 / 0.6)
