"""Run the benchmarks, and print each figure beside its peer's: run.py [--publish] [GROUP...]

--publish also rewrites those groups' tables in docs/performance.md, its chart, and the headline rows.
"""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import binding
import commands
import onnx
import python_tensors
import report
from commands import BUILD, Row
from huggingface_hub import hf_hub_download
from in_python import numpy_conversion


def program(name: str, *arguments: str | Path) -> Iterator[Row]:
    for line in subprocess.check_output([BUILD / f"bin/bench_{name}", *arguments], text=True).splitlines():
        work, case, unit, ours, peer, theirs = line.split("\t")
        yield Row(work, unit, float(ours), peer, float(theirs), case)


def graphs() -> Iterator[Row]:
    yield from program(
        "graphs", "ResNet-50", Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
    )
    yield from program("graphs", "MiniLM", hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    yield from program("graphs", "a Piper voice", hf_hub_download("rhasspy/piper-voices", voice))


def tensors() -> Iterator[Row]:
    def with_peer(row: Row) -> Row:
        return row if row.peer else row._replace(peer="NumPy", theirs=numpy_conversion(*row.work.split(" to ")))

    turns = [[with_peer(row) for row in program("tensors")] for _ in range(5)]
    for same in zip(*turns, strict=True):
        yield same[0]._replace(ours=min(row.ours for row in same), theirs=min(row.theirs for row in same))
    yield from python_tensors.rows()


def growth() -> str:
    rows = subprocess.check_output([BUILD / "bin/bench_growth"], text=True)
    return f"| shape | time | memory |\n|---|---|---|\n{rows.rstrip()}"


GROUPS: dict[str, Callable[[], Iterable[Row]]] = {
    "terms": partial(program, "terms"),
    "graphs": graphs,
    "lets": partial(program, "lets"),
    "rules": partial(program, "rules"),
    "interning": partial(program, "interning"),
    "containers": partial(program, "containers"),
    "tensors": tensors,
    "loops": commands.bench_loops,
    "python": binding.rows,
    "compile": commands.bench_compile,
    "dedup": commands.bench_dedup,
    "edit": commands.bench_edit,
    "hash": commands.bench_hash,
    "large": commands.bench_large,
}
NAMES = [*GROUPS, "growth"]


def main(arguments: list[str]) -> None:
    names = [name for name in arguments if name != "--publish"] or NAMES
    if not set(names) <= set(NAMES):
        sys.exit(f"{__doc__}\nThe groups are {', '.join(NAMES)}.")
    for name in names:
        text = growth() if name == "growth" else report.tables(GROUPS[name]())
        print(f"\n{name}\n{text}", flush=True)
        if "--publish" in arguments:
            report.replace_section(report.PAGE, name, text)
    if "--publish" in arguments:
        report.publish_headlines()


if __name__ == "__main__":
    main(sys.argv[1:])
