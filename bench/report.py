"""The tables of docs/performance.md, and from those its chart and the headline rows."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import matplotlib.pyplot as plt
from commands import ROOT, Row

PAGE = ROOT / "docs/performance.md"

# A label, and then the row, the column and the peer that have its ratio.
HEADLINES = [
    ("Rewrite a small term that needs no change", "rewrite, no change", "tree of 50", "tvm"),
    ("Rewrite every leaf of it", "rewrite every leaf", "tree of 50", "tvm"),
    ("Compare small terms with binders", "structural_equal", "lets of 50", "tvm"),
    ("Build and hash a small term", "make, hash and free", "tree of 50", "tvm"),
    ("An idle pass over MiniLM", "rewrite, no change", "MiniLM", "a walk by hand"),
    ("Find an interned string among 1,000", "hit at 10^3", "string", "MLIR"),
    ("Find an interned node among 100,000", "hit at 10^5", "node of two children", "MLIR"),
    ("Find a key in a `Map` of 1,000", "Map hit, object keys", "10^3", "Boost"),
    ("Convert f32 to f16 from Python", "f32 to f16, from Python", "congru", "NumPy"),
    ("CSE of a million nodes", "CSE of 10^6 nodes, the pass alone", "congru", "MLIR"),
    ("Fold a million nodes by rules", "15 folds and identities over 10^6 nodes", "congru", "MLIR"),
    ("A simplifier written in Python", "a simplifier of 26 rules", "congru", "tinygrad"),
    ("`dedup` a 1 GB model", "dedup 1 GB", "wall time", "onnx-ir"),
]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def cell(rows: list[Row]) -> str:
    ratios = [f"{row.peer} {float(f'{row.theirs / row.ours:.2g}'):,g}x" for row in rows if row.peer]
    return "<br>".join([f"**{figure(rows[0].ours)} {rows[0].unit}**", *ratios]) if rows else ""


def tables(rows: Iterable[Row]) -> str:
    """Work goes into the first table that has all its columns."""
    works: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        works.setdefault(row.work, {}).setdefault(row.case or "congru", []).append(row)
    lines: dict[tuple[str, ...], list[str]] = {}
    for work, cells in works.items():
        columns = next((known for known in lines if set(cells) <= set(known)), tuple(cells))
        heading = [f"| work | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
        lines.setdefault(columns, heading).append(f"| {work} | {' | '.join(cell(cells.get(c, [])) for c in columns)} |")
    return "\n\n".join("\n".join(table) for table in lines.values())


def replace_section(page: Path, name: str, text: str) -> None:
    before, marker, rest = page.read_text().partition(f"<!-- {name} -->\n")
    page.write_text(before + marker + text + rest[rest.index("\n<!-- end -->") :])


def headlines() -> Iterator[tuple[str, str, float]]:
    """They are read from the page, so that all three always agree."""
    cells: dict[tuple[str, str], str] = {}
    columns: list[str] = []
    for line in PAGE.read_text().splitlines():
        work, *rest = line.strip("| ").split(" | ")
        columns = rest if work == "work" else columns
        cells.update({(work, column): text for column, text in zip(columns, rest, strict=False)})
    for label, work, column, peer in HEADLINES:
        if found := re.search(rf"<br>{peer} ([\d.,]+)x", cells.get((work, column), "")):
            yield label, peer, float(found[1].replace(",", ""))


def publish_headlines() -> None:
    found = list(headlines())
    rows = [f"| {label} | {peer} | {ratio:g} |" for label, peer, ratio in found]
    table = "\n".join(["| work | peer | its time over congru's |", "|---|---|--:|", *rows])
    for page in (PAGE, ROOT / "README.md"):
        replace_section(page, "headlines", table)

    ratios = {f"{label.replace('`', '')}, against {peer}": ratio for label, peer, ratio in reversed(found)}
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
