"""Promises about the source itself: its layers, its headers, its compile errors and its generated table."""

import re
import subprocess
import sys

import pytest
from harness import ROOT
from toolchain import COMPILE, sh

LAYERS = [
    "core",
    "containers",
    "reflect",
    "structure",
    "passes",
    "intern",
    "attr",
    "loops",
    "graph",
    "formats",
    "inspect",
    "cli",
]
# These keep the paths that they were released under.
LAYER_OF_HEADER = {
    "congru/graph/model.hpp": "formats",
    "congru/graph/diff.hpp": "inspect",
    "congru/graph/hash.hpp": "inspect",
    "congru/graph/stats.hpp": "inspect",
    "congru/formats/files.hpp": "inspect",
}
HEADERS = sorted(ROOT.glob("include/congru/**/*.hpp"))


def includes(path):
    return re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.MULTILINE)


def layer_of(name):
    return LAYER_OF_HEADER.get(name, name.removeprefix("congru/").partition("/")[0])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_uses_only_those_below_it(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - ({"loops"} if layer == "graph" else set())
    headers = [path for path in HEADERS if layer_of(str(path.relative_to(ROOT / "include"))) == layer]
    files = [*headers, *ROOT.glob(f"src/{layer}/**/*.[ch]pp")]
    assert files
    for path, name in ((file, included) for file in files for included in includes(file)):
        used = layer_of(name)
        if name.startswith("congru/") or used in LAYERS:
            assert used in allowed, f"{path} includes {name}"
        if layer in ("loops", "graph", "cli") and used in LAYERS and used != layer:
            assert name.startswith("congru/"), f"{path} includes the private {name}"
    for path in files if layer in ("loops", "graph", "cli") else []:
        assert "detail::" not in path.read_text(), f"{path} reaches past the public API"


def test_public_headers_include_nothing_of_a_third_party():
    allowed = {"sys/single_threaded.h", "emmintrin.h", "arm_neon.h", "hip/hip_runtime.h", "dlpack/dlpack.h"}
    allowed.add("nanobind/nanobind.h")
    assert {
        name for path in HEADERS for name in includes(path) if "." in name and not name.startswith("congru/")
    } == allowed
    assert not any(name.startswith("congru") for name in includes(ROOT / "include/congru/fixed_map.hpp"))


def test_one_file_knows_linux():
    words = re.compile(
        r"<linux/|xattr|\b(syscall|madvise|fallocate|sync_file_range|sched_\w+|renameat2)\(|O_TMPFILE|st_mtim"
    )
    assert [path.name for path in ROOT.glob("src/**/*.[ch]pp") if words.search(path.read_text())] == ["system.cpp"]


@pytest.mark.parametrize("name", ["appearances.cpp", "fingerprint.cpp", "sha256.cpp", "save.cpp", "saved_format.hpp"])
def test_what_is_stored_rests_on_no_in_memory_hash(name):
    words = r"\b(\w*hash_(?:value|combine|bytes|start)|\w+_hash|Hash|hash)\b"
    code = re.sub(r"//.*", "", (ROOT / "src/structure/stored" / name).read_text())
    assert re.findall(words, code) == []


@pytest.mark.parametrize("header", [path for path in HEADERS if path.name != "python.hpp"], ids=lambda path: path.name)
def test_a_header_compiles_alone(header):
    sh(*COMPILE, "-Wconversion", "-fsyntax-only", "-xc++", "-", input=f'#include "{header}"')


def test_the_main_headers_bring_in_no_everyday_name_of_the_passes():
    names = "struct Hole {}; struct Match {}; struct Pattern {}; struct Rules {}; struct Uses {}; struct Cursor {};"
    source = f"#include <congru/loops.hpp>\nusing namespace congru;\n{names} Hole a; Match b; Pattern c; Rules d; Uses e; Cursor f;"
    sh(*COMPILE, "-fsyntax-only", "-xc++", "-", input=source)


MISUSE = {
    "a field is missing": 'struct A : Node { int x; std::optional<int> y; CONGRU_NODE("A", x); };',
    "a field is missing from": 'struct B : Node { int x; }; struct A : B { Ref<> y; CONGRU_NODE("A", y); };',
    "a field is missing from the": 'struct P { int x, y; CONGRU_FIELDS(x); }; struct A : Node { P p; CONGRU_NODE("A", p); };',
    "the declaration line lists a field twice": 'struct A : Node { int x, y; CONGRU_NODE("A", x, ignored(x)); };',
    "this type cannot be a field": 'struct A : Node { std::vector<int*> x; CONGRU_NODE("A", x); };',
    "a field holds a node by value": 'struct B : Node {}; struct A : Node { B b; CONGRU_NODE("A", b); };',
    "a plain struct contains itself": 'struct P { std::vector<P> p; CONGRU_FIELDS(p); }; struct A : Node { P p; CONGRU_NODE("A", p); };',
    "commutative(a, b) needs two fields of one type": 'struct A : Node { int x; long y; CONGRU_NODE("A", commutative(x, y)); };',
    "commutative(a) needs an array": 'struct A : Node { int x; CONGRU_NODE("A", commutative(x)); };',
    "binds() first takes a Ref": 'struct A : Node { int x; Ref<> y; CONGRU_NODE("A", binds(x, y)); };',
    "binds(x) binds x in nothing": 'struct A : Node { Ref<> x, y; CONGRU_NODE("A", y, binds(x)); };',
    "defines() takes a Ref": 'struct A : Node { int x; CONGRU_NODE("A", defines(x)); };',
    "a node must derive from": 'struct A { int x; CONGRU_NODE("A", x); };',
    "this struct has no CONGRU_NODE line": 'struct B : Node { CONGRU_NODE("B"); }; struct A : B {}; auto a = make<A>();',
    "these arguments do not fit": 'struct A : Node { int x; CONGRU_NODE("A", x); }; auto a = make<A>("text");',
    "a callback takes a node": "bool b = walk(Ref<>(), [](const auto&) {});",
    "a callback takes a node by": "bool b = walk(Ref<>(), [](const Ref<>&) {});",
    "a callback takes a node by const": "bool b = walk(Ref<>(), [](Node&) {});",
    "a callback of mutate takes": "auto r = mutate(Ref<>(), [](const Node&, int) {});",
    "a callback returns one Ref": "auto r = mutate(Ref<>(), [](const Node&) { return Array<Ref<>>(); });",
    "a callback of walk returns": "auto r = rewrite(Ref<>(), [](const Node&) { return Array<Ref<>>(); });",
    "a hole for a node is Hole<T>": "Hole<Ref<>> x;",
    "pattern<T> is for a node": "auto p = pattern<int>(1);",
    "a replacement is a pattern": 'auto r = Rules().add("r", anything, [](const Match&) { return 1; });',
    "a guard is a condition, such as": 'Hole<int> c; auto r = Rules().add("r", anything, anything, c + 1);',
    "a guard is a condition, or takes": 'auto r = Rules().add("r", anything, anything, true);',
    "&&, || and ! take conditions": "Hole<int> c; auto p = c && c > 0;",
    "a condition is not compared": "Hole<int> c; auto p = 0 < c < 4;",
    "arithmetic takes no condition": "Hole<int> c; auto p = (c > 0) + 1;",
    "%, << and >> take integers": "Hole<double> c; auto p = c % 2;",
    "for a number as an operand, name its node": "Infix<Node> p = 1;",
    "only a node may have congru_commutes": 'struct P { int x; CONGRU_FIELDS(x); bool congru_commutes() const; }; struct A : Node { P p; CONGRU_NODE("A", p); };',
    "cannot hash this type": "struct P { int x; }; auto h = hash_value(P{});",
}


@pytest.mark.parametrize("cause", MISUSE)
def test_misuse_is_a_compile_error_that_names_the_cause(cause):
    source = f"#include <congru/passes.hpp>\nusing namespace congru;\n{MISUSE[cause]}"
    done = subprocess.run(
        [*COMPILE, "-fsyntax-only", "-xc++", "-"], input=source, capture_output=True, text=True, check=False
    )
    errors = [line for line in done.stderr.splitlines() if " error: " in line]
    assert f"congru: {cause}" in errors[0] and len(errors) <= 3, done.stderr


@pytest.mark.parametrize(
    ("arguments", "file"),
    [([], "src/graph/operator_table.inc"), (["names"], "include/congru/graph/operator_names.inc")],
)
def test_the_operator_tables_are_what_their_script_writes(arguments, file):
    assert sh(sys.executable, ROOT / "tools/generate_operators.py", *arguments) == (ROOT / file).read_text()
