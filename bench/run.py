"""Run the benchmarks, and print each figure beside its peer's: run.py [--publish] [GROUP...]

--publish also rewrites those groups' tables in docs/performance.md, and its chart.
"""

import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import commands
import matplotlib.pyplot as plt
from commands import BUILD, ROOT, Row

PAGE = ROOT / "docs/performance.md"

# The rows of the chart, by work and peer.
HEADLINES = [
    ("dedup 1 GB", "onnx-ir"),
    ("dedup 1 GB", "cp and sync"),
    ("dedup 200,000 nodes", "onnx-ir"),
    ("hash 1 GB of ONNX", "openssl sha256"),
    ("Map hit, object keys, 1000", "tvm"),
    ("Map hit, object keys, 1000", "Boost"),
    ("Map copy and set, 1000000", "tvm"),
    ("build, then hash once", "tvm"),
    ("compare equal trees", "tvm"),
    ("load", "tvm"),
    ("string miss, 100000", "MLIR"),
    ("binary node hit, 100000", "MLIR"),
    ("64 MiB, new, copied", "MLIR"),
    ("CSE of 10^6 nodes, text to text", "mlir-opt --cse"),
]


def program(name: str) -> Iterator[Row]:
    for line in subprocess.check_output([BUILD / f"bin/bench_{name}"], text=True).splitlines():
        work, unit, ours, peer, theirs, target = line.split("\t")
        yield Row(work, unit, float(ours), peer, float(theirs), float(target))


GROUPS: dict[str, Callable[[], Iterable[Row]]] = {
    "dedup": commands.bench_dedup,
    "hash": commands.bench_hash,
    "large": commands.bench_large,
    "containers": partial(program, "containers"),
    "compile": commands.bench_compile,
    "structure": partial(program, "structure"),
    "interning": partial(program, "interning"),
    "loops": commands.bench_loops,
}
NAMES = [*GROUPS, "growth"]


def growth() -> str:
    rows = subprocess.check_output([BUILD / "bin/bench_growth"], text=True)
    return f"| shape | time | memory |\n|---|---|---|\n{rows.rstrip()}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def against(row: Row) -> str:
    ratio = row.theirs / row.ours
    verdict = f", {'meets' if ratio >= row.target else '**misses**'} {figure(row.target)}" if row.target else ""
    return f"{row.peer} {figure(row.theirs)} ({figure(ratio)}x{verdict})"


def table(rows: Iterable[Row]) -> str:
    by_work: dict[str, list[Row]] = {}
    for row in rows:
        by_work.setdefault(row.work, []).append(row)
    lines = [
        f"| {work} | {figure(same[0].ours)} {same[0].unit} | {'; '.join(map(against, same))} |"
        for work, same in by_work.items()
    ]
    return "\n".join(["| work | congru | peers |", "|---|--:|---|", *lines])


def draw_chart(page: str) -> None:
    """It is drawn from the page, so that the two always agree."""
    ratios = {}
    for work, peer in reversed(HEADLINES):
        if found := re.search(
            rf"^\| {re.escape(work)} \|.* {re.escape(peer)} [\d.,]+ \(([\d.,]+)x", page, re.MULTILINE
        ):
            ratios[f"{work}, against {peer}"] = float(found[1].replace(",", ""))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "congru"})
    chart, axes = plt.subplots(figsize=(9, 5), layout="constrained")
    bars = axes.barh(
        list(ratios),
        [ratio - 1 for ratio in ratios.values()],
        left=1,
        color=["#2a7ab0" if ratio >= 1 else "#c8553d" for ratio in ratios.values()],
    )
    axes.bar_label(bars, [f"{figure(ratio)}x" for ratio in ratios.values()], padding=3)
    axes.set(
        xscale="log",
        xlim=(0.2, 4 * max(ratios.values(), default=1)),
        xlabel="the peer's time over congru's; right of 1 is faster",
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    chart.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


def main(arguments: list[str]) -> None:
    names = [name for name in arguments if name != "--publish"] or NAMES
    if not set(names) <= set(NAMES):
        sys.exit(f"{__doc__}\nThe groups are {', '.join(NAMES)}.")
    for name in names:
        text = growth() if name == "growth" else table(GROUPS[name]())
        print(f"\n{name}\n{text}", flush=True)
        if "--publish" in arguments:
            before, marker, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
            PAGE.write_text(before + marker + text + rest[rest.index("\n<!-- end -->") :])
    if "--publish" in arguments:
        draw_chart(PAGE.read_text())


if __name__ == "__main__":
    main(sys.argv[1:])
