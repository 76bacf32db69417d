"""The algorithms, against plain Python where that can say the same."""

import random

import congru
import pytest
import stored
from calc import Add, Call, Expr, Let, Neg, Num, Sub, Var, evaluate, random_term
from congru import Hole, Rest, Rules, pattern

x, y, z = Var("x"), Var("y"), Var("z")
VALUES = {x: 3, y: 50, z: 700}


def terms(count=200):
    return [random_term(random.Random(seed), [x, y, z]) for seed in range(count)]


def test_substitution_does_not_capture():
    for term in terms():
        replaced = congru.substitute(term, {x: Sub(y, z), y: x})
        assert evaluate(replaced, VALUES) == evaluate(term, VALUES | {x: 50 - 700, y: 3})


def test_equality_and_fingerprints_agree():
    all_terms = terms(60)
    for a in all_terms:
        for b in [*all_terms, congru.freshen(a), congru.merge_equal(a)]:
            same = congru.fingerprint(a, free=[x, y, z]) == congru.fingerprint(b, free=[x, y, z])
            assert (a == b) == same == (not congru.diff(a, b))
    with pytest.raises(congru.Error, match="free"):
        congru.fingerprint(x)


def test_free_variables_may_be_paired():
    assert congru.equal(Sub(x, y), Sub(y, z), free={x: y, y: z}) and not congru.equal(Sub(x, y), Sub(y, z))
    assert congru.find_renaming(Sub(x, y), Sub(y, z)) == {x: y, y: z}
    assert congru.find_renaming(Sub(x, x), Sub(y, z)) is None


def test_a_difference_has_a_path():
    (found,) = congru.diff(Call("f", [x, Neg(Num(1))]), Call("f", [x, Neg(Num(2))]))
    assert str(found) == "args[1].operand.value: 1.0 -> 2.0" and found.right_node == Num(2)


def test_walk():
    shared = Neg(x)
    term, seen = Sub(shared, Add(shared, Num(1))), []
    assert congru.walk(term, seen.append) and seen == [term, shared, x, term.rhs, Num(1)]
    seen.clear()
    congru.walk(term, {Neg: lambda _: congru.Walk.skip_children, Expr: seen.append})
    assert seen == [term, term.rhs, Num(1)]
    seen.clear()
    assert not congru.walk(term, {Add: lambda _: congru.Walk.stop, Expr: seen.append}, after=True)
    assert seen == [x, shared, Num(1)]


def test_rewrite():
    for term in terms():
        assert congru.rewrite(term, {Num: lambda _: None}) is term
        doubled = congru.rewrite(term, {Num: lambda n: Num(n.value * 2)})
        assert evaluate(doubled, {v: 2 * value for v, value in VALUES.items()}) == 2 * evaluate(term, VALUES)


@pytest.mark.parametrize(
    ("callbacks", "error", "cause"),
    [
        ({Num: lambda _: 1}, TypeError, "must be a node, not int"),
        ({Var: lambda _: Num(1)}, congru.Error, "var"),
        ({int: print}, TypeError, "not a class of nodes"),
    ],
)
def test_a_wrong_replacement(callbacks, error, cause):
    with pytest.raises(error, match=cause):
        congru.rewrite(Let(Num(0), x, x), callbacks)


class Stop(Exception):
    pass


def fail(*_):
    raise Stop("why", 2) from KeyError("cause")


@pytest.mark.parametrize(
    "work",
    [
        lambda term: congru.walk(term, fail),
        lambda term: congru.rewrite(term, fail),
        lambda term: congru.mutate(term, enter=fail),
        lambda term: congru.match(congru.anything, term, fail),
        lambda term: Rules().add("r", pattern(Num), fail).apply(term),
        lambda term: Rules().add("r", pattern(Num), x, guard=fail).apply(term),
    ],
)
def test_a_callbacks_exception_comes_through_whole(work):
    with pytest.raises(Stop) as caught:
        work(Neg(Num(1)))
    assert caught.value.args == ("why", 2) and isinstance(caught.value.__cause__, KeyError)
    assert caught.traceback[-1].name == "fail"


def test_inlining_every_let_keeps_the_value():
    for term in terms():
        inlined = congru.mutate(term, {Let: lambda let, _: let.body}, use={Var: lambda v, at: at.definition(v)})
        assert congru.walk(inlined, {Let: lambda _: congru.Walk.stop})
        assert evaluate(inlined, VALUES) == evaluate(term, VALUES)


def test_a_cursor_knows_its_place_and_cannot_be_kept():
    term, kept = Let(Num(1), x, Neg(Sub(x, Num(2)))), []

    def look(node, at):
        kept.append(at)
        assert (at.parent, at.enclosing(Let), at.binder(x), at.original) == (term.body, term, term, node)

    assert congru.mutate(term, {Sub: look}) is term
    with pytest.raises(congru.Error, match="lasts only"):
        kept[0].skip()
    assert congru.mutate(term, {Num: lambda *_: Num(0)}, enter={Neg: lambda _, at: at.skip()}) == Let(
        Num(0), x, term.body
    )


def test_a_check_waits_for_the_callback():
    @congru.node("test.NoZero")
    class NoZero(Expr):
        divisor: Expr

        def check(self):
            if self.divisor == Num(0):
                raise ZeroDivisionError

    to_zero = {Num: lambda *_: Num(0)}
    with pytest.raises(ZeroDivisionError):
        congru.mutate(NoZero(Num(1)), to_zero)
    with pytest.raises(ZeroDivisionError):
        congru.mutate(NoZero(Num(1)), to_zero | {NoZero: lambda node, _: Neg(node)})
    assert congru.mutate(NoZero(Num(1)), to_zero | {NoZero: lambda node, _: Neg(node.divisor)}) == Neg(Num(0))


def test_uses_and_names():
    other = Var("x")
    term = Let(other, x, Add(x, Neg(x)))
    assert congru.Uses(term).count(x) == 2 and set(congru.Uses(term).users(x)) == {term.body, term.body.rhs}
    assert sorted(congru.unique_names(term).values()) == ["x", "x_1"]


def test_patterns():
    a, name, rest = Hole(float), Hole(str), Rest(Expr)
    found = congru.match(pattern(Call, name, [pattern(Num, a), rest]), Call("f", [Num(2), x, y]))
    assert (found[a], found[name], found[rest]) == (2, "f", (x, y))
    assert congru.match(pattern(Add, pattern(Num, 1), x), Add(x, Num(1)))
    assert not congru.match(pattern(Call, op="g"), Call("f"))
    with pytest.raises(TypeError, match=r"Call\.op"):
        pattern(Call, 1)


def test_rules_keep_the_value():
    e, a, b = Hole(Expr), Hole(float), Hole(float)
    rules = Rules()
    rules.add("zero", pattern(Add, e, Num(0)), e)
    rules.add("twice", pattern(Neg, pattern(Neg, e)), e)
    rules.add("same", pattern(Sub, e, e), Num(0))
    rules.add("dead", pattern(Let, body=e), e)
    number = [congru.through(pattern(Num, hole)) for hole in (a, b)]
    rules.add("fold", pattern(Sub, *number), lambda m: Num(m[a] - m[b]), guard=lambda m: m[a] > m[b])
    trace = []
    for term in terms():
        assert evaluate(rules.apply(term, trace), VALUES) == evaluate(term, VALUES)
    assert {step.rule for step in trace} == {"zero", "twice", "same", "dead", "fold"}
    with pytest.raises(congru.Error, match='keep firing: "swap"'):
        Rules().add("swap", pattern(Sub, e, other := Hole(Expr)), pattern(Sub, other, e)).apply(Sub(x, y))


def test_damaged_saved_ir_is_an_error():
    with pytest.raises(congru.Error):
        congru.load(congru.save(Neg(Num(1)))[:-3])


def test_a_container_in_a_field_of_any_type_is_no_node():
    x = Var("x")
    term = stored.Call({"a": [x, Num(1)], "b": [[x]]})
    assert congru.children(term) == (x, Num(1), x) and congru.Uses(term).users(x) == (term,)
    for found in congru.diff(term, stored.Call({"a": [x, 2], "c": []})):
        assert all(
            isinstance(node, (stored.Call, Var, Num, type(None))) for node in (found.left_node, found.right_node)
        )
