"""What a callback can ask about its place: its parent, field, environment and readers."""

import random

import congru
import pytest
from congru import Environment, Hole, Rules, mutate, pattern
from scoped import Expr, If, Let, Num, Op, Var, nodes_of, op


def random_graph(rng, size):
    pool = [Num(1), Num(2)]
    for _ in range(size):
        a, b, c = rng.choice(pool[-3:]), rng.choice(pool), rng.choice(pool)
        pool.append(rng.choice([If(b, a, c), op("f", a), op("g", b, a), op("f", a, a), op("h", a, Num(len(pool)))]))
    return pool[-1]


def places_in(node):
    """The field, the index and the child."""
    match node:
        case If():
            return [(field, None, getattr(node, field)) for field in ("condition", "then", "otherwise")]
        case Op():
            return [("args", index, arg) for index, arg in enumerate(node.args)]
    return []


def with_parts(node, parts):
    return If(*parts) if isinstance(node, If) else Op(node.name, parts) if isinstance(node, Op) else node


def name_of(node):
    return getattr(node, "name", type(node).__name__)


THENS = Environment(0, {If: lambda node, field, outer: min(outer + (field == "then"), 3)})

# Each question, as a Cursor answers it and as the path from the root does. A path has parents, fields and indices.
QUESTIONS = {
    "parent": (lambda at: name_of(at.parent), lambda path: name_of(path[-1][0] if path else None)),
    "ancestor": (lambda at: name_of(at.ancestor(2)), lambda path: name_of(path[-2][0] if len(path) > 1 else None)),
    "enclosing": (
        lambda at: name_of(at.enclosing(Op)),
        lambda path: name_of(next((node for node, _, _ in reversed(path) if isinstance(node, Op)), None)),
    ),
    "field": (lambda at: (at.field, at.index), lambda path: path[-1][1:] if path else (None, None)),
    "environment": (lambda at: at.environment, lambda path: min(sum(field == "then" for _, field, _ in path), 3)),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_answers_are_those_of_the_tree(question):
    by_cursor, by_path = QUESTIONS[question]

    def asks(node):
        return isinstance(node, Num) or name_of(node) == "h"

    def by_recursion(node, path):
        done = with_parts(node, [by_recursion(child, [*path, (node, f, i)]) for f, i, child in places_in(node)])
        return op(str(by_path(path)), done) if asks(done) else done

    for seed in range(60):
        term = random_graph(random.Random(seed), 8)
        result = mutate(term, lambda node, at: op(str(by_cursor(at)), node) if asks(node) else None, environment=THENS)
        assert result == by_recursion(term, []), seed


@pytest.mark.parametrize("question", QUESTIONS)
def test_asking_unshares_nothing_and_takes_few_calls(question):
    term = Num(0)
    for i in range(80):
        term = op("add", term, If(term, op("conv", term), Num(i)))
    calls = []

    def leave(node, at):
        calls.append(QUESTIONS[question][0](at))
        return Num(node.value + 1) if isinstance(node, Num) else None

    assert len(nodes_of(mutate(term, leave, environment=THENS))) == len(nodes_of(term))
    assert len(calls) < 20 * len(nodes_of(term))


def test_answers_that_differ_at_too_many_places_are_an_error():
    term = Num(0)
    for _ in range(60):
        term = If(Num(1), term, term)
    paths = Environment(1, {If: lambda node, field, outer: 2 * outer + (field == "then")})
    with pytest.raises(congru.Error, match=r"over 65536 places .* environment"):
        mutate(term, {Num: lambda node, at: at.environment and None}, environment=paths)


def test_a_rule_knows_the_conditions_around_it_as_the_pass_has_left_them():
    i, n, x, condition = Var("i"), Var("n"), Hole(Expr), Hole(Op)
    inside = Environment((), {If: lambda node, field, outer: (*outer, node.condition) if field == "then" else outer})
    rules = Rules().add("id", pattern(Op, "id", [x]), x)
    rules.add("known", condition, Num(1), lambda m: m[condition] in m.environment)
    less = op("less", i, n)
    assert rules.apply(If(op("id", less), less, less), environment=inside) == If(less, Num(1), less)


def test_an_error_in_a_handler_reaches_the_caller():
    failing = Environment(0, {If: lambda node, field, outer: 1 // outer})
    with pytest.raises(ZeroDivisionError):
        mutate(If(Num(0), Num(1), Num(2)), {Num: lambda node, at: at.environment}, environment=failing)


class EditedGraph:
    """A graph that is changed in place as a pass goes, and counts readers by a search from its root."""

    def __init__(self, root):
        self.cells, self.held = {}, []
        self.root = [self.cell(root)]

    def cell(self, node):
        if id(node) not in self.cells:
            self.name(node, [self.cell(child) for _, _, child in places_in(node)])
        return self.cells[id(node)]

    def name(self, node, cell):
        self.cells[id(node)] = cell
        self.held.append(node)

    def live(self):
        found, pending = {}, [self.root]
        while pending:
            cell = pending.pop()
            if id(cell) not in found:
                found[id(cell)] = cell
                pending += cell
        return found.values()

    def uses(self, node):
        return sum(read is self.cell(node) for cell in self.live() for read in cell)

    def replace(self, node, replacement):
        old, readers = self.cell(node), list(self.live())
        new = self.cell(replacement)
        for cell in readers:
            cell[:] = [new if read is old else read for read in cell]


@pytest.mark.parametrize("seed", range(150))
def test_uses_are_those_of_the_graph_as_it_now_stands(seed):
    rng = random.Random(seed)
    term = random_graph(rng, 14)
    graph = EditedGraph(term)

    def leave(node, at):
        graph.name(node, graph.cell(at.original))
        parts = [child for _, _, child in places_in(node)]
        below = [*parts, *(child for part in parts for _, _, child in places_in(part))]
        for asked in [node, *below] if rng.random() < 0.6 else []:
            assert at.uses(asked) == graph.uses(asked)
        if not below or rng.random() < 0.6:
            return None
        a, b = rng.choice(below), rng.choice(below)
        replacement = rng.choice([a, Num(9), op("new", a, b), op("new", op("inner", a), a)])
        graph.replace(node, replacement)
        return replacement

    mutate(term, leave)


def test_a_guard_on_readers_holds_above_a_rule_that_has_fired():
    x, inner = Hole(Expr), Hole(Op)
    rules = Rules()
    fusable = pattern(Op, "relu", [inner & pattern(Op, "conv", [x])])
    rules.add("fuse", fusable, pattern(Op, "fused", [x]), lambda m: m.uses(inner) == 1)
    v = Var("v")
    twice = op("relu", op("conv", op("relu", op("conv", v))))
    assert rules.apply(twice) == op("fused", op("fused", v))
    shared = op("conv", twice)
    kept = op("conv", op("fused", op("fused", v)))
    assert rules.apply(op("add", op("relu", shared), shared)) == op("add", op("relu", kept), kept)

    # The second reader goes only after the guard has first been asked.
    rules.add("times zero", pattern(Op, "mul", [x, Num(0)]), Num(0))
    shared = op("conv", v)
    assert rules.apply(op("add", op("relu", shared), op("mul", shared, Num(0)))) == op("add", op("fused", v), Num(0))


def test_a_table_of_uses_refuses_a_node_that_it_has_not_seen():
    v = Var("v")
    uses = congru.Uses(Let(Num(1), v, v))
    assert uses.count(Var("other")) == 0
    with pytest.raises(congru.Error, match="ask the Match"):
        uses.count(Num(1))
