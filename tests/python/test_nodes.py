"""Declaring nodes as classes, and what their objects do."""

from __future__ import annotations

import copy
import dataclasses
import enum
import math
import pickle
import shutil
from collections.abc import Mapping
from typing import Any, ClassVar

import congru
import numpy as np
import pytest
from calc import Add, Call, Cell, Expr, Let, Neg, Num, Var
from congru import loops


class Colour(enum.Enum):
    red = "r"
    green = "g"


@congru.struct(ignored=["note"])
class Range:
    start: int
    stop: Expr | None = None
    note: str = ""


@congru.node("test.Everything")
class Everything(congru.Node):
    flag: bool = False
    small: congru.u8 = 0
    count: int = 0
    ratio: float = 0.5
    text: str = ""
    data: bytes = b""
    colour: Colour = Colour.red
    child: Expr | None = None
    limit: int | None = None
    either: int | str | Expr = 0
    pair: tuple[int, str] = (0, "")
    rows: list[list[int]] = ()
    names: frozenset[str] = frozenset()
    table: Mapping[str, Expr] = congru.Map()
    span: Range = Range(0)
    anything: Any = None
    shared: ClassVar[int] = 7


VALUES = {
    "flag": True,
    "small": 255,
    "count": -(2**63),
    "ratio": math.inf,
    "text": "a\0é\udcff",
    "data": b"\0\xff",
    "colour": Colour.green,
    "child": Num(1),
    "limit": 0,
    "either": Num(2),
    "pair": (1, "b"),
    "rows": ((1, 2), ()),
    "names": {"a", "b"},
    "table": {"k": Num(3)},
    "span": Range(1, Num(4), "n"),
    "anything": {"axes": (1, 2), "mixed": (None, 1.5, "x", Num(5))},
}


@pytest.mark.parametrize("name", VALUES)
def test_a_field_keeps_its_value_and_counts(name):
    node = Everything(**{name: VALUES[name]})
    for same in (node, congru.load(congru.save(node)), pickle.loads(pickle.dumps(node))):
        assert getattr(same, name) == VALUES[name]
        assert same == node and hash(same) == hash(node) and congru.fingerprint(same) == congru.fingerprint(node)
    assert node != Everything() and congru.fingerprint(node) != congru.fingerprint(Everything())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("flag", 1),
        ("small", 256),
        ("small", -1),
        ("count", 2**63),
        ("count", 1.0),
        ("ratio", "1"),
        ("text", b"a"),
        ("data", "a"),
        ("colour", 0),
        ("child", Everything()),
        ("either", 1.5),
        ("pair", (1,)),
        ("rows", [1]),
        ("rows", "12"),
        ("names", [1]),
        ("table", {"k": None}),
        ("span", 3),
        ("anything", 1j),
        ("anything", 2**70),
        ("anything", np.uint64(2**64 - 1)),
        ("ratio", np.complex64(1j)),
    ],
    ids=str,
)
def test_a_wrong_field_is_named(name, value):
    with pytest.raises(TypeError, match=rf"Everything\.{name} must be "):
        Everything(**{name: value})
    with pytest.raises(TypeError, match=rf"Everything\.{name} must be "):
        congru.replace(Everything(), **{name: value})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Add(Num(1)), "needs its field 'rhs'"),
        (lambda: Add(Num(1), None), "Add.rhs must be Expr"),
        (lambda: Num(1, 2), "takes 1 fields, not 2"),
        (lambda: Num(1, value=2), "'value' twice"),
        (lambda: Num(size=2), "no field 'size'"),
        (Expr, "abstract"),
    ],
)
def test_a_wrong_call(make, cause):
    with pytest.raises(TypeError, match=cause):
        make()


def test_identity_and_equality():
    x, y = Var("x"), Var("x")
    term = Let(Num(1), x, Add(x, Num(2)))
    assert term.body is term.body and term.var is x and term.body.lhs is x
    assert term == Let(Num(1), y, Add(Num(2), y)) and len({term, Let(Num(1), y, Add(Num(2), y))}) == 1
    assert x != y and Cell() != Cell() and Num(1) != 1 and Num(0.0) != Num(-0.0) and Num(math.nan) == Num(math.nan)
    assert copy.copy(term) is term and copy.deepcopy([term])[0] is term
    assert repr(Neg(Num(1))) == "calc.Neg(operand=calc.Num(value=1.0))"
    assert Everything(span=Range(1, note="a")) == Everything(span=Range(1, note="b"))


def test_a_node_cannot_change():
    rows = [[1]]
    node = Everything(rows=rows)
    rows[0].append(2)
    assert node.rows == ((1,),)
    for change in (lambda: setattr(node, "count", 1), lambda: setattr(node, "new", 1), lambda: delattr(node, "count")):
        with pytest.raises(AttributeError, match="replace"):
            change()
    assert congru.replace(node, count=1) == Everything(count=1, rows=[[1]])


def test_numpy_scalars_are_numbers():
    node = Everything(np.True_, np.uint8(3), np.int64(4), np.float32(0.25), rows=np.int32([[1, 2]]))
    assert node == Everything(True, 3, 4, 0.25, rows=[[1, 2]])


@congru.node("test.Pool", added=["stride"], derived=["overlap"])
class Pool(Expr):
    size: int
    stride: int = 1
    overlap: int = 0

    def canonicalize(self):
        return {"overlap": self.size - self.stride}

    def check(self):
        if self.size < 1:
            raise ValueError(f"a size of {self.size}")


@congru.node("test.PaddedPool", ignored=["why"])
class PaddedPool(Pool):
    padding: Expr | None = None
    why: str = ""


def test_hooks_and_inheritance():
    pool = PaddedPool(3, 2, Num(1), "because")
    assert isinstance(pool, Pool) and pool.overlap == 1 and congru.replace(pool, size=9).overlap == 7
    assert congru.load(congru.save(pool)).overlap == 1
    assert pool == PaddedPool(3, 2, Num(1)) != Pool(3, 2)
    with pytest.raises(ValueError, match="a size of 0"):
        PaddedPool(0)
    with pytest.raises(TypeError, match="derives its field 'overlap'"):
        Pool(1, overlap=3)


def test_an_operator_decides_whether_it_commutes():
    @congru.node("test.Op", commutative=["args"])
    class Op(Expr):
        name: str
        args: list[Expr]

        def commutes(self):
            return self.name == "add"

    a, b = Num(1), Num(2)
    assert Op("add", [a, b]) == Op("add", [b, a]) and Op("sub", [a, b]) != Op("sub", [b, a])
    assert congru.replace(Op("add", [a, b]), name="sub") != congru.replace(Op("add", [b, a]), name="sub")
    assert Op.__match_args__ == ("name", "args")


def test_definitions_in_a_sequence():
    @congru.struct(defines=["result"])
    class Binding:
        value: Expr
        result: Var

    @congru.node("test.Block", scope=["bindings", "last"])
    class Block(Expr):
        bindings: list[Binding]
        last: Expr

    def block(use):
        a, b = Var("a"), Var("b")
        return Block([Binding(Num(1), a), Binding(Neg(a), b)], (a, b)[use])

    assert block(0) == block(0) != block(1) and congru.free_variables(block(1)) == ()


def test_a_class_may_name_one_that_comes_later():
    @congru.node("test.Early")
    class Early(congru.Node):
        later: Later | None

    @congru.node("test.Later")
    class Later(congru.Node):
        early: Early

    assert Early(Later(Early(None))).later.early.later is None


def run_cell(text, names):
    exec(compile(text, "cell", "exec", dont_inherit=True), names)


def test_a_cell_may_run_again():
    names = {"congru": congru, "__name__": "notebook"}
    cell = """
class Shape(congru.Node): ...
@congru.node("cell.Box")
class Box(Shape):
    side: %s
    inner: Shape | None = None
    def area(self): return self.side ** %d
"""
    run_cell(cell % ("int", 2), names)
    old = names["Box"](3)
    run_cell(cell % ("int", 3), names)
    box = names["Box"]
    assert old == box(3) and isinstance(old, box) and isinstance(old, names["Shape"]) and old.area() == 27
    run_cell(cell % ("float", 3), names)
    assert names["Box"](1.5, old).inner.side == 3 and names["Box"](3) != old


@pytest.mark.parametrize(
    ("roles", "body", "cause"),
    [
        ("", "a: complex", "its field 'a': complex cannot be a field"),
        ("", "a: int = 'x'", "the default of"),
        ("ignore=['a']", "a: int", "'ignore' is not a role"),
        ("ignored=['b']", "a: int", "'b', which is not one of its fields"),
        ("binds={'a': ['c']}", "a: Var; b: int; c: Var", "must follow one another"),
        ("binds={'a': ['b']}", "a: int; b: Var", "cannot declare Bad"),
        ("commutative=['a', 'b']", "a: int; b: str", "cannot declare Bad"),
        ("", "def __init__(self): ...", "__init__"),
    ],
)
def test_a_wrong_declaration(roles, body, cause):
    text = f"@congru.node('bad.Bad', {roles})\nclass Bad(congru.Node):\n    {body}"
    with pytest.raises(TypeError, match=cause):
        run_cell(text, {"congru": congru, "Var": Var, "__name__": "notebook"})


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"frozen": True, "slots": True}, {"init": False}], ids=str)
def test_a_node_is_no_dataclass(options):
    class Index(congru.Node):
        name: str

    for cls in (Index, Var):
        with pytest.raises(TypeError, match=f"{cls.__name__} is a node.*dataclass"):
            dataclasses.dataclass(cls, **options)
    assert Var("i") != Var("i") and len({Var("i"), Var("i")}) == 2


def test_a_node_derives_from_no_dataclass():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Mixin: ...

    with pytest.raises(TypeError, match="dataclass"):

        class Index(Mixin, congru.Node): ...


def test_an_enum_of_text_stays_a_member_beside_text():
    node, names = declared("mode", "class Mode(str, enum.Enum): fast = 'f'\nmode: Mode | str")
    assert node(names["Mode"].fast).mode is names["Mode"].fast and type(node(np.str_("f")).mode) is str


def test_a_name_is_taken_once():
    for name in ("calc.Num", "loops.For"):
        with pytest.raises(TypeError, match=name):

            @congru.node(name)
            class Other(congru.Node): ...


def test_a_class_may_derive_from_a_cpp_node():
    @congru.node("test.Tagged", ignored=["tag"])
    class Tagged(loops.IntConst):
        tag: str = ""

    @congru.node("test.Hint")
    class Hint(loops.Stmt):
        text: str

    tagged = Tagged(3, tag="three")
    assert (tagged.value, tagged.tag) == (3, "three") and tagged == Tagged(3) != Tagged(4)
    total = loops.Add(tagged, loops.IntConst(1))
    assert total.lhs is tagged and congru.load(congru.save(total)).lhs.tag == "three"
    assert congru.children(loops.StmtSeq(stmts=[Hint("a")])) == (Hint("a"),)


def test_cpp_nodes_are_classes():
    assert loops.Add.__mro__[:3] == (loops.Add, loops.Binary, loops.Expr)
    assert all(name.isidentifier() for module in (congru, loops, congru.models) for name in dir(module))
    match loops.Add(loops.IntConst(1), loops.IntConst(2)):
        case loops.Binary(lhs=loops.IntConst(value)):
            assert value == 1
        case _:
            pytest.fail("it did not match")


def test_a_term_draws_itself():
    assert shutil.which("dot")
    assert "&lt;script&gt;" in Call("<script>", [Num(1)])._repr_svg_()


def declared(name, fields, **names):
    """A class `N`, and all else that the text defines."""
    names |= {"congru": congru, "enum": enum, "Expr": Expr, "Num": Num, "Var": Var, "__name__": name}
    before, _, fields = fields.rpartition("\n")
    run_cell(f"{before}\n@congru.node('{name}.N')\nclass N(Expr):\n    {fields}", names)
    return names["N"], names


def test_the_order_of_a_union_does_not_count():
    first, _ = declared("order", "v: list[float] | str | list[int] | congru.f32 | float")
    values = ["a", [2**53 + 1], [1.5], 0.1]
    saved = [congru.save(first(value)) for value in values]
    second, _ = declared("order", "v: float | congru.f32 | list[int] | list[float] | str")
    assert [congru.save(second(value)) for value in values] == saved
    assert [congru.load(one).v for one in saved] == ["a", (2**53 + 1,), (1.5,), 0.1]


def test_what_would_lose_data_is_refused():
    node, _ = declared("loss", "f: congru.f32 = 0.0; leaf: Num | Var = Num(0); span: Range = Range(0)", Range=Range)

    class Wider(Range): ...

    for wrong in ({"f": 1e300}, {"leaf": Neg(Num(1))}, {"span": Wider(1)}):
        with pytest.raises(TypeError, match="must be"):
            node(**wrong)
    with pytest.raises(TypeError, match="in its start it has str"):
        node(span=Range("a"))
    with pytest.raises(TypeError, match="not a union"):
        congru.Hole(Num | Var)
    assert congru.match(congru.pattern(node, span=Range(1)), node(span=Range(1)))


def test_keys_that_become_equal_merge():
    node, _ = declared("keys", "set: frozenset[Expr]; map: dict[Expr, int]")
    x, y = Var("x"), Var("y")
    assert congru.substitute(node({x, y}, {x: 1, y: 2}), {y: x}) == node({x}, {x: 2})


def test_a_field_with_no_default_is_never_made_up():
    saved = congru.save(declared("grown", "a: int")[0](1))
    declared("grown", "a: int; b: int")
    with pytest.raises(congru.Error, match='without the field "b"'):
        congru.load(saved)
    declared("grown", "a: int; b: int = 5")
    assert congru.load(saved).b == 5
    e = congru.Hole(Expr)
    with pytest.raises(congru.Error, match="leaves out the field rhs"):
        congru.Rules().add("r", congru.pattern(Neg, e), congru.pattern(Add, e)).apply(Neg(Num(1)))


def test_a_cell_with_an_enum_may_run_again_and_gain_a_member():
    cell = "Op = enum.Enum('Op', {%s'add': '+'})\nop: Op"
    node, names = declared("again", cell % "")
    old = node(names["Op"].add)
    node, names = declared("again", cell % "")
    assert old == node(names["Op"].add) and old.op is names["Op"].add and repr(old) == "again.N(op=add)"
    node, names = declared("again", cell % "'sub': '-', ")
    assert (
        congru.fingerprint(node(names["Op"].add))
        == congru.fingerprint(old)
        != congru.fingerprint(node(names["Op"].sub))
    )


def test_a_name_in_quotes_is_found_at_any_depth():
    node, _ = declared("quoted", "parts: dict[str, tuple['N', ...]] | None")
    assert node({"a": [node(None)]}).parts["a"] == (node(None),)
    with pytest.raises(TypeError, match="parts"):
        node({"a": [Num(1)]})


def test_a_struct_that_contains_itself_harms_nothing_else():
    with pytest.raises(TypeError, match="contains itself"):
        declared("tree", "@congru.struct()\nclass Tree:\n    kids: list['Tree']\ntree: Tree")
    assert congru.load(congru.save(Num(1))) == Num(1)


def test_repr_shows_which_variable_is_which():
    x = Var("x")
    assert repr(Add(x, x)) != repr(Add(x, Var("x")))
