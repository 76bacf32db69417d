"""A node's object keeps the fields that have been read, and a hook reads its node in place. Neither may show."""

import threading
import weakref
from collections.abc import Mapping
from typing import Any

import congru
import pytest
from calc import Add, Call, Expr, Neg, Num, Var
from congru import models


@congru.struct()
class Note:
    text: str


@congru.node("kept.Table", carried=["loc"])
class Table(Expr):
    rows: Mapping[str, Expr]
    note: Note = Note("")
    loc: str = ""


def test_a_container_is_converted_once_at_the_end_of_a_path():
    term = Neg(Add(Call("f", [Num(1)]), Table({"a": Num(2)})))
    args, rows = term.operand.lhs.args, term.operand.rhs.rows
    assert term.operand.lhs.args is args and term.operand.rhs.rows is rows


def test_what_was_read_outlives_its_parent():
    term = Neg(Call("f", [Neg(Num(1)), Num(2)]))
    args, leaf = term.operand.args, term.operand.args[0].operand
    del term
    others = [Neg(Num(i)) for i in range(9)]
    assert args == (others[1], Num(2)) and args[0].operand is leaf


def test_what_was_read_is_freed_with_the_term():
    context = congru.Context()
    term = context.intern(Neg(Table({"a": Num(1)})))
    note = weakref.ref(term.operand.note)
    assert term.operand.rows["a"].value == 1 and context.collect() == 0
    del term
    assert note() is None and context.collect() == 3


def test_a_deep_chain_that_was_read_is_freed_on_a_small_stack():
    def work():
        term = Table({})
        for i in range(6000):
            term = (Neg(term), Call("f", [term]), Table({"a": term}))[i % 3]
        at = term
        while not isinstance(at, Table) or at.rows:
            at = at.operand if isinstance(at, Neg) else at.args[0] if isinstance(at, Call) else at.rows["a"]
        notes.append(weakref.ref(at.note))
        del at, term

    notes, before = [], threading.stack_size(1 << 18)
    thread = threading.Thread(target=work)
    thread.start()
    threading.stack_size(before)
    thread.join()
    assert notes[0]() is None


def test_reading_a_replacement_leaves_it_new():
    def replace(_table):
        made = Call("f", [Neg(Table({})), kept])
        assert made.args[0].operand.loc == made.args[1].loc == ""
        return made

    kept = Table({})
    result = congru.rewrite(Table({}, loc="here"), {Table: replace})
    assert (result.args[0].operand.loc, result.args[1].loc) == ("here", "")


seen: list[Any] = []


@congru.node("kept.Sized", derived=["size"], binds={"var": ["body"]})
class Sized(Expr):
    var: Var | None
    body: Expr
    size: int = 0

    def canonicalize(self):
        seen.append((self, self.body, self.size))
        return {"size": 7}

    def check(self):
        assert self.size == 7 and Neg(self).operand is self and self in {self}


def test_a_hook_may_keep_its_node():
    x = Var("x")
    made = Sized(x, Neg(x))
    draft, body, size = seen.pop()
    assert (made.size, size) == (7, 0) and draft == made
    del made
    assert draft.size == 0 and draft.body is body and draft.var is body.operand is x


def test_a_kept_node_that_could_not_be_made_is_an_error_to_use():
    with pytest.raises((congru.Error, TypeError)):
        Sized(None, Num(1))
    draft, body, _ = seen.pop()
    for use in (repr, hash, lambda it: it.var):
        with pytest.raises(congru.Error, match="could not be made"):
            use(draft)
    assert body == Num(1)


def test_weights_follow_the_program():
    op = models.Builder({"ai.onnx": 21})
    one, other = (op.program([], [("y", "f64[2]", op.Relu(op.constant([1.0, 2.0], name)))]) for name in "ab")
    model = models.Model(one)
    assert list(model.weights) == ["a"] and model.weights is model.weights
    model.program = other
    assert list(model.weights) == ["b"]
