"""A language with every kind of binder, its meaning, and random programs that share terms and shadow variables."""

import congru

MODULUS = 10_007


class Expr(congru.Node): ...


@congru.variable("scoped.Var", ignored=["name"])
class Var(Expr):
    name: str


@congru.node("scoped.Num")
class Num(Expr):
    value: int


@congru.node("scoped.Op", ignored=["note"])
class Op(Expr):
    name: str
    args: tuple[Expr, ...]
    note: Expr | None = None


@congru.node("scoped.If")
class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@congru.node("scoped.Let", assigned=["value"], binds={"var": ["body"]})
class Let(Expr):
    value: Expr
    var: Var
    body: Expr


@congru.node("scoped.Lets", assigned=["values"], binds={"vars": ["body"]})
class Lets(Expr):
    values: tuple[Expr, ...]
    vars: tuple[Var, ...]
    body: Expr


@congru.node("scoped.Loop", binds={"var": ["body"]})
class Loop(Expr):
    """The sum of its body at `start` and at `start + 1`."""

    start: Expr
    var: Var
    body: Expr


@congru.node("scoped.Assign", assigned=["value"], defines=["var"])
class Assign(congru.Node):
    value: Expr
    var: Var


@congru.node("scoped.Block", scope=["steps", "result"])
class Block(Expr):
    steps: tuple[Assign, ...]
    result: Expr


@congru.node("scoped.Unordered", recursive_scope=["steps", "result"])
class Unordered(Expr):
    steps: tuple[Assign, ...]
    result: Expr


def op(name, *args):
    return Op(name, args)


def evaluate(term, values):
    """A variable that is not bound is a KeyError."""
    match term:
        case Var():
            return values[term]
        case Num(value):
            return value % MODULUS
        case Op("id", [only]):
            return evaluate(only, values)
        case Op(name, args):
            total = len(name)
            for arg in args:
                total = (total * total + 3 * evaluate(arg, values)) % MODULUS
            return total
        case If(condition, then, otherwise):
            return evaluate(then if evaluate(condition, values) % 2 else otherwise, values)
        case Let(value, var, body):
            return evaluate(body, values | {var: evaluate(value, values)})
        case Lets(given, variables, body):
            return evaluate(body, values | {v: evaluate(e, values) for v, e in zip(variables, given, strict=True)})
        case Loop(start, var, body):
            first = evaluate(start, values)
            return sum(evaluate(body, values | {var: (first + i) % MODULUS}) for i in range(2)) % MODULUS
    for step in term.steps:
        values = values | {step.var: evaluate(step.value, values)}
    return evaluate(term.result, values)


def free_in(term):
    """Notes do not count."""
    match term:
        case Var():
            return {term}
        case Num():
            return set()
        case Op(_, args):
            return set().union(*map(free_in, args))
        case If(condition, then, otherwise):
            return free_in(condition) | free_in(then) | free_in(otherwise)
        case Let(value, var, body) | Loop(value, var, body):
            return free_in(value) | (free_in(body) - {var})
        case Lets(given, variables, body):
            return (free_in(body) - set(variables)).union(*map(free_in, given))
    found = free_in(term.result)
    for step in reversed(term.steps):
        found = (found - {step.var}) | free_in(step.value)
    return found


def nodes_of(term):
    found = []
    congru.walk(term, found.append)
    return found


class Programs:
    """Three variables are free, and every binder binds one of the same three again. So any term fits anywhere."""

    def __init__(self, rng, notes):
        self.rng, self.notes, self.made = rng, notes, []
        self.variables = [Var(name) for name in "xyz"]
        self.values = {variable: 100 + 31 * i for i, variable in enumerate(self.variables)}

    def term(self, depth=4):
        rng = self.rng
        earlier = [term for term, its_depth in self.made if its_depth <= depth]
        if earlier and rng.random() < 0.25:
            return rng.choice(earlier)
        if depth == 0 or rng.random() < 0.1:
            return rng.choice([*self.variables, Num(rng.randrange(3))])
        term = self.compound(lambda: self.term(depth - 1))
        self.made.append((term, depth))
        return term

    def compound(self, part):
        rng, variables = self.rng, self.variables
        match rng.randrange(8):
            case 0 | 1:
                return Let(part(), rng.choice(variables), part())
            case 2:
                return Lets([part(), part()], rng.sample(variables, 2), part())
            case 3:
                return Loop(part(), rng.choice(variables), part())
            case 4:
                return Block([Assign(part(), rng.choice(variables)) for _ in range(rng.randrange(4))], part())
        note = rng.choice(variables) if self.notes and rng.random() < 0.5 else None
        return Op("f", [part(), part()], note)
