"""What a callback can ask about its place: its parent, field, environment and readers."""

import random
import zlib

import congru
import pytest
from congru import Environment, Hole, Rules, mutate, pattern
from scoped import (
    Assign,
    Block,
    Expr,
    If,
    Let,
    Loop,
    Num,
    Op,
    Programs,
    Unordered,
    Var,
    evaluate,
    free_in,
    nodes_of,
    op,
)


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


def readers(term, variable):
    return congru.Uses(term).count(variable) if variable in congru.free_variables(term) else 0


@pytest.mark.parametrize("inlines", [False, True])
@pytest.mark.parametrize("question", ["nothing", "field", "enclosing"])
def test_a_variable_that_is_read_never_counts_no_uses(question, inlines):
    """Shared nodes are dropped at some of their places, and values are inlined before their own turn has come."""
    says_drop = {
        "nothing": lambda at: True,
        "field": lambda at: at.index == 0,
        "enclosing": lambda at: at.enclosing(Loop),
    }
    checked = []

    def drop(node, at):
        return node.args[0] if len(free_in(node)) == 2 and says_drop[question](at) else None

    def check(variables, scope, at):
        checked.extend(variable for variable in variables if readers(scope, variable))
        assert all(at.uses(variable) > 0 for variable in variables if readers(scope, variable))

    leave = {
        Op: drop,
        Let: lambda let, at: check([let.var], let.body, at),
        Block: lambda block, at: check([step.var for step in block.steps[-1:]], block.result, at),
        Unordered: lambda block, at: check([step.var for step in block.steps], block.result, at),
    }
    use = {Var: lambda v, at: at.definition(v) if inlines and at.uses(v) <= 2 else None}
    for seed in range(400):
        rng = random.Random(seed)
        programs = Programs(rng, notes=False)
        steps = [Assign(programs.term(2), variable) for variable in rng.sample(programs.variables, 2)]
        mutate(Unordered(steps, programs.term(2)) if seed % 2 else programs.term(), leave, use=use)
    assert len(checked) > 100


def test_uses_count_what_a_forward_definition_has_brought():
    x, y, z = Var("x"), Var("y"), Var("z")
    block = Unordered([Assign(op("f", z), y), Assign(op("f", op("g", x)), z)], y)
    counts = []
    leave = {Unordered: lambda node, at: node.result, Let: lambda let, at: counts.append(at.uses(let.var))}
    result = mutate(Let(Num(1), x, block), leave, use={Var: lambda v, at: at.definition(v)})
    assert result.body == op("f", op("f", op("g", x))) and counts == [1]


def test_uses_are_never_too_low_in_recursive_scopes():
    def random_term(rng, scope, depth):
        kind = rng.randrange(4) if depth else 0
        if kind == 0:
            return rng.choice(scope)
        if kind == 1:
            return Op("f", [random_term(rng, scope, depth - 1) for _ in range(rng.randint(1, 2))])
        own = [Var("v") for _ in range(rng.randint(1, 2))]
        parts = [random_term(rng, scope + own, depth - 1) for _ in range(len(own) + 1)]
        return Unordered(list(map(Assign, parts, own)), parts[-1])

    def drop_unread(block, at):
        uses = congru.Uses(block)
        assert all(at.uses(step.var) >= uses.count(step.var) for step in block.steps)
        return Unordered([step for step in block.steps if uses.count(step.var)], block.result)

    for seed in range(3000):
        term = random_term(random.Random(seed), [Var("free")], 3)
        mutate(term, {Unordered: drop_unread}, use={Var: lambda v, at: at.definition(v) if at.uses(v) < 4 else None})


def test_a_binder_that_is_visited_again_still_has_its_uses():
    x, y, z = Var("x"), Var("y"), Var("z")
    shared = Let(x, z, z)
    leave = {Let: lambda let, at: let.body if at.uses(let.var) == 0 else None}
    use = {Var: lambda v, at: at.definition(v) if at.uses(v) == 1 else None}
    for term in Let(shared, x, shared), Let(Loop(y, z, shared), x, op("f", x, shared)):
        values = {x: 1, y: 2}
        assert evaluate(mutate(term, leave, use=use), values) == evaluate(term, values)


def test_uses_are_exact_once_a_shared_node_has_changed_at_one_place():
    y, w = Var("y"), Var("w")
    shared, counts = op("neg", y), []
    leave = {
        Op: lambda node, at: w if node.name == "neg" and at.field == "then" else None,
        Let: lambda let, at: counts.append((at.uses(y), at.uses(w), at.uses(shared))),
    }
    mutate(Let(Num(0), y, If(w, shared, op("f", shared, shared))), leave)
    assert counts == [(1, 2, 2)]


@pytest.mark.parametrize("question", QUESTIONS)
def test_uses_are_exact_again_above_shared_nodes_that_changed_by_their_place(question):
    y, w, counts = Var("y"), Var("w"), []

    def change(node, at):
        is_dropped = zlib.crc32(repr(QUESTIONS[question][0](at)).encode()) % 2
        at.uses(y)
        return node.args[0] if node.name == "g" and is_dropped else op("new", *node.args)

    leave = {Op: change, Let: lambda let, at: counts.append(at.uses(y))}
    for seed in range(200):
        rng, body = random.Random(seed), w
        for _ in range(12):
            body = rng.choice([op("f", op("g", body, y), body), op("g", op("f", body, body), y), If(w, body, body)])
        result = mutate(Let(Num(0), y, body), leave, environment=THENS)
        assert counts.pop() == readers(result.body, y)


def test_uses_in_a_long_chain_of_shared_nodes_that_changed_by_their_place():
    """The old chain is needed again at each step. Were it walked each time, this would be quadratic."""
    y, body, counts = Var("y"), Num(1), []
    for _ in range(30_000):
        body = op("f", op("g", body, y), body)
    leave = {Num: lambda num, at: at.enclosing(Let) and Num(2), Op: lambda node, at: counts.append(at.uses(node))}
    mutate(Let(Num(0), y, body), leave)
    assert counts == [1, 2] * 29_999 + [1, 1]


def test_uses_count_each_place_that_a_remembered_result_has_served():
    shared, new, counts = op("old", Num(1)), op("new"), []
    first = op("first", shared)

    def leave(node, at):
        if at.environment == 0:
            return {"old": new, "first": new}.get(node.name)

    term = op("top", first, shared, Num(0))
    mutate(term, {Op: leave, Num: lambda num, at: counts.append(at.uses(new))}, environment=THENS)
    assert counts[-1] == 2


def unwrap(node, at):
    return node.args[0] if node.name == "wrap" else None


def test_a_shared_node_that_is_returned_on_entering_stays_shared():
    def visits_to_the_leaf(depth):
        term, calls = Num(1), []
        for _ in range(depth):
            term = op("f", op("wrap", term), op("wrap", term))
        result = mutate(term, {Num: lambda num, at: calls.append(num) or Num(2)}, enter={Op: unwrap})
        assert len(nodes_of(result)) == depth + 1
        return len(calls)

    assert visits_to_the_leaf(14) == visits_to_the_leaf(4)


def test_uses_hold_where_shared_nodes_are_returned_on_entering():
    def random_term(rng, pool, depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice(pool)
        if rng.random() < 0.5:
            variable = Var("v")
            body = random_term(rng, [*pool[-2:], variable], depth - 1)
            pool.append(Let(random_term(rng, pool, depth - 1), variable, body))
        else:
            pool.append(op(rng.choice(["wrap", "f"]), *(random_term(rng, pool, depth - 1) for _ in range(2))))
        return pool[-1]

    def check(node, at):
        if at.parent is None:
            uses = congru.Uses(node)
            assert all(at.uses(part) >= uses.count(part) for part in nodes_of(node))

    enter = {Op: unwrap, Let: lambda let, at: let.body if at.uses(let.var) == 0 else None}
    for seed in range(1500):
        rng, pool = random.Random(seed), [Num(1), Num(2)]
        term = op("top", *(random_term(rng, pool, 3) for _ in range(3)))
        use = {Var: lambda v, at: at.definition(v) if at.uses(v) == 1 else None} if seed % 2 else {}
        assert not congru.free_variables(mutate(term, {Op: check}, enter=enter, use=use))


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
