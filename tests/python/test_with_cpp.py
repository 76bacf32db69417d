"""Python and C++ together: one declaration in both, and a C++ author's own module."""

from __future__ import annotations

import enum
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import congru
from calc import Add, Expr, Let, Num, Var
from harness import ROOT
from toolchain import program, sh

SAME_IN_CPP = """
#include <congru/congru.hpp>
#include <fstream>
#include <iostream>
using namespace congru;
struct Expr : Node {};
struct Var : Expr { String name; CONGRU_VARIABLE("calc.Var", ignored(name)); };
struct Num : Expr { double value; CONGRU_NODE("calc.Num", value); };
struct Add : Expr { Ref<Expr> lhs, rhs; CONGRU_NODE("calc.Add", commutative(lhs, rhs)); };
struct Let : Expr { Ref<Expr> value; Ref<Var> var; Ref<Expr> body; CONGRU_NODE("calc.Let", assigned(value), binds(var, body)); };
enum class Mode { fast, exact };
struct Axis { std::int64_t size; String note; CONGRU_FIELDS(size, ignored(note)); };
struct Job : Node {
  Ref<Expr> term, absent; Mode mode; Array<Axis> axes; Map<String, Value> options; std::optional<std::int32_t> limit;
  std::pair<bool, float> pair; Bytes data; Set<std::uint8_t> set; std::variant<std::int64_t, String> either; std::int64_t later = 4;
  CONGRU_NODE("both.Job", term, absent, mode, axes, options, limit, pair, data, set, either, added(later));
};
int main() {
  const auto x = make<Var>("x");
  const auto job = make<Job>(make<Let>(make<Num>(1.0), x, make<Add>(x, make<Num>(2.0))), nullptr, Mode::exact, Array<Axis>{{3, "n"}},
      Map<String, Value>{{"a", 1}, {"b", Array<std::int64_t>{1, 2}}, {"c", "text"}}, -7, std::pair(true, 0.5F),
      Bytes::copy(std::as_bytes(std::span("a", 1))), Set<std::uint8_t>{2, 1}, String("e"));
  std::cout << fingerprint(job).hex();
  std::ofstream("job") << save(job);
}
"""


class Mode(enum.Enum):
    fast = 0
    exact = 1


@congru.struct(ignored=["note"])
class Axis:
    size: int
    note: str


@congru.node("both.Job", added=["later"])
class Job(congru.Node):
    term: Expr
    absent: Expr | None
    mode: Mode
    axes: list[Axis]
    options: Mapping[str, Any]
    limit: congru.i32 | None
    pair: tuple[bool, congru.f32]
    data: bytes
    set: frozenset[congru.u8]
    either: int | str
    later: int = 4


def test_one_declaration_gives_one_fingerprint_and_one_file():
    x = Var("x")
    options = {"a": 1, "b": [1, 2], "c": "text"}
    job = Job(
        Let(Num(1), x, Add(x, Num(2))), None, Mode.exact, [Axis(3, "n")], options, -7, (True, 0.5), b"a", [2, 1], "e"
    )
    assert sh(program(SAME_IN_CPP)) == congru.fingerprint(job).hex()
    assert congru.load(Path("job").read_bytes()) == job
    assert Path("job").read_bytes() == congru.save(job)


USE_SHAPES = """
import congru, pickle, shapes

@congru.node("mine.Padded")
class Padded(shapes.Size):
    size: shapes.Size

n = shapes.Symbol("n")
size = Padded(shapes.Product(n, shapes.Product(shapes.Fixed(2), shapes.Fixed(3))))
assert shapes.fold(size) == Padded(shapes.Product(shapes.Fixed(6), n)) and shapes.fold(n) is n
print(shapes.fold(congru.substitute(size, {n: shapes.Fixed(7)})).size.value)
with open("pickled", "wb") as file:
    pickle.dump(shapes.Fixed(5), file)
"""


def test_a_cpp_ir_as_a_module():
    sh("cmake", "-GNinja", "-S", ROOT / "examples/python_ir", "-B", ".", f"-DPython_EXECUTABLE={sys.executable}")
    sh("cmake", "--build", ".")
    assert sh(sys.executable, "-c", USE_SHAPES) == "42\n"
    assert sh(sys.executable, "-c", "import pickle; print(pickle.load(open('pickled', 'rb')).value)") == "5\n"
