"""Plain structs as fields."""

import dataclasses
import pickle

import congru
import pytest
from calc import Neg, Num
from congru import Hole, Rules, match, pattern
from stored import Binding, Buffer, Call, Expr, Scalar, Tensor, Var
from test_nodes import declared


def test_a_struct_has_the_fields_and_roles_of_its_base():
    tensor = Tensor("i8", 4, "note", 2)
    node = Buffer(tensor, [tensor])
    for same in (node, congru.load(congru.save(node)), pickle.loads(pickle.dumps(node))):
        assert same.type == same.views[0] == tensor
    assert Buffer(tensor) == Buffer(Tensor("i8", 4, "ignored", 2)) == Buffer(("i8", 4, "", 2))
    assert congru.fingerprint(Buffer(tensor)) != congru.fingerprint(Buffer(Tensor("f64", 4, "note", 2)))


def test_a_struct_still_defines_what_its_base_does():
    @congru.struct()
    class Typed(Binding):
        dtype: str = "f32"

    @congru.node("struct.Block", scope=["bindings", "last"])
    class Block(Expr):
        bindings: list[Typed]
        last: Expr

    a, b = Var("a"), Var("b")
    assert Block([Typed(Call(1), a)], a) == Block([Typed(Call(1), b)], b) != Block([Typed(Call(2), b)], b)


def test_a_base_may_be_any_frozen_dataclass_and_give_every_field():
    @dataclasses.dataclass(frozen=True)
    class Plain:
        size: int
        _: dataclasses.KW_ONLY
        names: tuple[str, ...] = dataclasses.field(default_factory=tuple)

    @congru.struct()
    class Derived(Plain): ...

    node, _ = declared("plain", "it: Derived", Derived=Derived)
    size = Hole(int)
    assert node(Derived(1, names=("a",))).it == Derived(1, names=("a",))
    assert match(pattern(node, Derived(size, names=("a",))), node(Derived(1, names=("a",))))[size] == 1


def test_a_line_does_not_reorder_a_structs_arguments():
    node, names = declared("line", "@congru.struct(line='b, a')\nclass Pair: a: int; b: int\npair: Pair")
    pair, a = names["Pair"], Hole(int)
    assert node((1, 2)).pair == pair(1, 2)
    assert match(pattern(node, pair(a, 2)), node(pair(1, 2)))[a] == 1 == match(pattern(node, [a]), node((1, 2)))[a]


def test_a_field_that_a_struct_gains_has_its_default():
    cell = "@congru.struct(%s)\nclass S: a: int%s\nitems: list[S]"
    node, names = declared("gain", cell % ("", ""))
    old = node([names["S"](1)])
    node, names = declared("gain", cell % ("added=['b']", "; b: str = 'new'"))
    loaded = congru.load(congru.save(old))
    assert loaded.items == (names["S"](1, "new"),)
    assert congru.fingerprint(old) == congru.fingerprint(loaded) != congru.fingerprint(node([names["S"](1, "")]))
    declared("gain", cell % ("", "; b: str"))
    with pytest.raises(congru.Error, match='without the field "b"'):
        congru.load(congru.save(old))


def test_a_field_that_a_replacement_leaves_out_has_its_default():
    node, _ = declared("left", "scalars: list[Scalar]", Scalar=Scalar)
    assert Rules().add("r", pattern(Neg), pattern(node, [["i8"]])).apply(Neg(Num(1))).scalars == (Scalar("i8"),)


def test_a_cpp_struct_pickles():
    kind = congru.DenseAttr.get(congru.Context(), [1.5]).type
    back = pickle.loads(pickle.dumps(kind))
    assert back == kind and back.dtype == "f64"
