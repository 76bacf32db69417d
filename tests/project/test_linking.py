"""Nodes across shared libraries, and in the debugger."""

import subprocess
from pathlib import Path

from harness import ROOT
from toolchain import COMPILE, LIBRARIES, program, sh

NODES = """
#include <congru/congru.hpp>
using namespace congru;
struct Expr : Node {};
struct Num : Expr { int value; CONGRU_NODE("Num", value); };
struct Call : Expr { String name; Array<Ref<Expr>> args; Value extra; CONGRU_NODE("Call", name, args, extra); };
#define EXPORT __attribute__((visibility("default")))
"""


def test_types_work_across_libraries_with_hidden_visibility():
    sh(
        "c++",
        "-shared",
        "-Wl,--whole-archive",
        LIBRARIES[2],
        "-Wl,--no-whole-archive",
        *LIBRARIES[3:],
        "-o",
        "libcongru.so",
    )
    common = [*COMPILE, "-Wno-attributes", "-fvisibility=hidden", "-fPIC", "-xc++", "-", "-L.", "-Wl,-rpath,$ORIGIN"]
    for name in "ab":
        source = f"""{NODES}
            EXPORT Ref<> make_{name}(Context& c) {{ return c.make<Call>("f", Array<Ref<Expr>>{{make<Num>(1)}}, Array<int>{{2}}); }}
            EXPORT bool knows_{name}(const Ref<>& r) {{ return r.as<Expr>() && !r.as<Num>() && r.as<Call>()->extra.is<Array<int>>(); }}"""
        sh(*common, "-shared", "-lcongru", "-o", f"lib{name}.so", input=source)
    main = """#include <congru/congru.hpp>
        using namespace congru;
        Ref<> make_a(Context&), make_b(Context&);
        bool knows_a(const Ref<>&), knows_b(const Ref<>&);
        int main() {
          Context one, two;
          const Ref<> a = make_a(one), b = make_b(two);
          return !(make_b(one) == a && structural_equal(a, b) && knows_a(b) && knows_b(a) && knows_b(load(save(a))));
        }"""
    sh(*common, "-la", "-lb", "-lcongru", "-o", "main", input=main)
    sh("./main")


def test_a_program_loads_nodes_that_it_never_makes():
    save = 'std::ofstream("ir") << save(make<Call>("f", Array<Ref<Expr>>{make<Num>(1)}, Array<Value>{2}));'
    sh(program(f"{NODES}#include <fstream>\nint main() {{ {save} }}"))
    loaded = sh(program(f'{NODES}#include <iostream>\nint main() {{ std::cout << load(Bytes::map_file("ir")); }}'))
    assert loaded == 'Call(name="f", args=[Num(value=1)], extra=[2])'


def test_gdb_prints_handles_and_containers():
    body = """Ref<Expr> call = make<Call>("f", Array<Ref<Expr>>{make<Num>(7), nullptr});
        Map<String, int> small{{"a", 1}, {"b", 2}, {"", 3}};
        Set<int> large, empty;
        for (int i = 0; i < 600; ++i) large.insert(i);
        for (int i = 1; i < 400; ++i) large.erase(i);
        small.erase("b");
        __builtin_trap();"""
    executable = program(f"{NODES}int main() {{ {body} }}", "-g")
    Path("script").write_text(f"source {ROOT}/share/gdb/congru_printers.py\nrun\ninfo locals\n")
    shown = sh("gdb", "-batch", "-nx", "-x", "script", executable)
    assert (
        "call = Call at 0x" in shown
        and 'name = "f", args = Array of 2 = {Num at 0x' in shown
        and "{value = 7}, null}" in shown
    )
    assert 'small = Map of 2 = {["a"] = 1, [""] = 3}' in shown
    assert "large = Set of 201 = {0, 400, 401," in shown and "empty = Set of 0" in shown


def test_address_sanitizer_sees_a_freed_node_though_the_library_was_built_without_it():
    main = "int main() { const Num* freed = make<Num>(1).get(); return freed->value; }"
    done = subprocess.run([program(NODES + main, "-fsanitize=address")], capture_output=True, text=True, check=False)
    assert "heap-use-after-free" in done.stderr
