"""Carried fields: how they are declared, passed to replacements, and joined."""

import inspect
import operator
import random

import congru
import pytest
from congru import Hole, Rules, match, pattern
from located import Add, Boxed, Call, Expr, Num, in_order, listing, parts, random_graph, random_node

PASSES = {
    "rewrite": lambda term, replace: congru.rewrite(term, {Add: replace}),
    "mutate": lambda term, replace: congru.mutate(term, {Add: lambda node, _at: replace(node)}),
}


def test_a_carried_field_is_ignored_and_not_positional():
    a, x = Add(Num(1), Num(2), loc=(7,)), Hole(Expr)
    assert a.loc == (7,) and a == Add(Num(1), Num(2)) and congru.replace(a, loc=(8,)).loc == (8,)
    assert Add.__match_args__ == ("lhs", "rhs") and str(inspect.signature(Add)).startswith("(lhs, rhs, *, loc=")
    assert match(pattern(Add, x), a)[x] is a.lhs and not match(pattern(Add, loc=(8,)), a)
    with pytest.raises(TypeError, match="takes 1 fields, not 2"):
        Num(1, (7,))
    with pytest.raises(TypeError, match="needs its field 'value'"):
        Num(loc=(7,))


def test_only_a_nodes_own_field_with_a_default_can_be_carried():
    @congru.struct(carried=["line"])
    class Part:
        line: int = 0

    for fields, roles in ({"line": int}, {"carried": ["line"]}), ({"part": Part}, {}):
        with pytest.raises(TypeError, match="a node's own field, with a default"):
            congru.node("located.Wrong", **roles)(type("Wrong", (congru.Node,), {"__annotations__": fields}))


def test_what_is_stored_is_the_same_as_for_an_ignored_field():
    stored = []
    for role in "ignored", "carried":
        body = {"__annotations__": {"value": int, "line": int}, "line": 0}
        node = congru.node("located.Stored", **{role: ["line"]})(type("Stored", (congru.Node,), body))(1, line=5)
        stored.append((congru.save(node), congru.fingerprint(node)))
    assert stored[0] == stored[1] and congru.load(stored[0][0]).line == 5


def with_parts(node, new):
    if all(map(operator.is_, new, parts(node))):
        return node
    fields = {"lhs": new[0], "rhs": new[1]} if isinstance(node, Add) else {"args": new}
    return congru.replace(node, **({"items": new} if isinstance(node, Boxed) else fields))


def replacement_for(node, seed, outsider, loc):
    """A random graph over old nodes. Most of its new nodes are given `loc`, and some a location of their own."""
    rng = random.Random(f"{seed} {node.loc} {len(in_order(node))}")
    pool = [outsider, node, *in_order(node)[-4:-1]]
    for _ in range(rng.randrange(6)):
        pool.append(random_node(rng, pool, loc if rng.randrange(4) else (-1,)))
    return pool[-1]


@pytest.mark.parametrize("is_analysed", [False, True])
@pytest.mark.parametrize("name", PASSES)
def test_new_nodes_get_the_locations_that_a_pass_would_give_them_by_hand(name, is_analysed):
    depth = congru.Analysis(lambda node, of: 1 + max(map(of, parts(node)), default=0))
    for seed in range(150):
        term, outsider = random_graph(random.Random(seed), 12), Num(9)
        before = listing(term)

        def replace(node, seed=seed, outsider=outsider):
            built = replacement_for(node, seed, outsider, ())
            if is_analysed:
                depth(Add(built, built))
            return built

        actual = PASSES[name](term, replace)
        results = {}
        for node in in_order(term):
            new = with_parts(node, [results[id(part)] for part in parts(node)])
            results[id(node)] = replacement_for(new, seed, outsider, new.loc) if isinstance(new, Add) else new
        assert listing(actual) == listing(results[id(term)]), seed
        assert listing(term) == before and outsider.loc == ()


def test_rules_give_locations_to_what_they_fill_in_build_or_write_out():
    def twice(a, b, loc=()):
        shared = Add(b, Num(5, loc=loc), loc=loc)
        return Add(Add(a, shared, loc=loc), shared, loc=(-1,))

    def by_hand(node):
        loc = node.loc
        match node:
            case Boxed((a, b)) | Call("f", (a, b)):
                return twice(a, b, loc)
            case Call("f", (a,)):
                return Add(a, Add(Num(7, loc=loc), Num(8, loc=(-2,)), loc=loc), loc=loc)
            case Call("f", ()):
                return Num(9, loc=loc)
        return node

    x, y, nine = Hole(Expr), Hole(Expr), Num(9)
    rules = Rules().add("unbox", pattern(Boxed), lambda m: Call("f", m.root.items))
    rules.add("two", pattern(Call, "f", [x, y]), lambda m: twice(m[x], m[y]))
    rules.add("one", pattern(Call, "f", [x]), pattern(Add, x, Add(Num(7), Num(8, loc=(-2,)))))
    rules.add("none", pattern(Call, "f", []), nine)
    for seed in range(200):
        # A literal that has no location to take is not copied, so here every node has one.
        graph = random_graph(random.Random(seed), 12)
        term = congru.rewrite(graph, lambda node: None if node.loc else congru.replace(node, loc=(99,)))
        before, results = listing(term), {}
        for node in in_order(term):
            results[id(node)] = by_hand(with_parts(node, [results[id(part)] for part in parts(node)]))
        assert listing(rules.apply(term)) == listing(results[id(term)]), seed
        assert listing(term) == before and nine.loc == ()


def test_a_rule_that_matches_its_own_literal_ends():
    result = Rules().add("zero", pattern(Num), Num(0)).apply(Add(Num(1, loc=(1,)), Num(2, loc=(2,))))
    assert listing(result) == listing(Add(Num(0, loc=(1,)), Num(0, loc=(2,))))


def test_a_value_passes_only_to_a_field_of_its_name_and_layout():
    def target(name, kind, default, role="carried"):
        body = {"__annotations__": {name: kind}, name: default}
        cls = type(f"{name}_{role}_{kind.__name__}", (congru.Node,), body)
        made = congru.node(f"located.{cls.__name__}", **{role: [name]})(cls)
        return getattr(congru.rewrite(Num(1, loc=(7,)), lambda _: made()), name)

    assert target("loc", tuple[int, ...], (0,)) == (7,)
    assert target("loc", str, "") == ""
    assert target("other", tuple[int, ...], ()) == target("loc", tuple[int, ...], (), "ignored") == ()


def test_merged_nodes_have_all_their_locations_in_order():
    for seed in range(200):
        term = random_graph(random.Random(seed), 30)
        before, expected = listing(term), {}
        for node in in_order(term):
            expected[node] = expected.get(node, ()) + node.loc
        merged = congru.merge_equal(term, join=operator.add)
        assert merged == term and listing(term) == before
        assert [(node, node.loc) for node in in_order(merged)] == list(expected.items()), seed


def test_joining_many_locations_copies_each_only_a_few_times():
    copied = []
    term = Call("f", [Num(0, loc=(line,)) for line in range(4096)])
    merged = congru.merge_equal(term, join=lambda a, b: copied.append(len(a + b)) or a + b)
    assert merged.args[-1].loc == tuple(range(4096)) and sum(copied) <= 12 * 4096
    with pytest.raises(TypeError, match=r"Num\.loc must be"):
        congru.merge_equal(term, join=lambda _a, _b: "text")
