"""The matcher against brute force: both list every way in which a random pattern matches a random term."""

import itertools
import random
from collections import Counter

import congru
from algebra import Add, Call, Expr, Num, Sub, Sum, Var
from congru import Hole, Rest, Rules, anything, either, in_order, maybe, only_use, pattern

NODES, NUMBERS, RESTS = [Hole(Expr), Hole(Expr), Hole(Expr)], [Hole(int), Hole(int)], [Rest(Expr), Rest(Expr)]
VARIABLES = [Var("x"), Var("y")]


def random_term(rng, depth, made):
    if made and rng.random() < 0.15:
        return rng.choice(made)
    if depth == 0:
        return rng.choice([*VARIABLES, Num(rng.randrange(2))])
    parts = [random_term(rng, rng.randrange(depth), made) for _ in range(rng.randrange(2, 5))]
    attributes = {key: rng.randrange(2) for key in "ab" if rng.random() < 0.6}
    made.append(rng.choice([Add(*parts[:2]), Sub(*parts[:2]), Sum(parts[1:]), Call("f", parts[1:], attributes)]))
    return made[-1]


def shape_like(rng, term):
    """A pattern, as nested tuples, that the term or a near miss of it matches."""
    dice = rng.random()
    if dice < 0.2:
        return ("hole", rng.choice(NODES)) if dice < 0.16 else ("anything",)
    if dice < 0.3:
        return ("either", *rng.sample([shape_like(rng, term), shape_like(rng, random_term(rng, 1, []))], 2))
    if dice < 0.38:
        return ("both", ("hole", rng.choice(NODES)), shape_like(rng, term))
    if dice < 0.44:
        return ("only_use", shape_like(rng, term))
    match term:
        case Num(value):
            return ("Num", number_like(rng, value))
        case Var():
            return ("literal", term)
        case Add(lhs, rhs):
            return ("Add", rng.random() < 0.3, *rng.sample([shape_like(rng, lhs), shape_like(rng, rhs)], 2))
        case Sub(lhs, rhs):
            return ("Sub", shape_like(rng, lhs), shape_like(rng, rhs))
        case Sum(args):
            return ("Sum", list_like(rng, rng.sample(args, len(args)), RESTS[:1]))
    listed = {key: number_like(rng, term.attributes.get(key, 0)) for key in "ab" if rng.random() < 0.5}
    listed = {key: ("maybe", it) if rng.random() < 0.4 else it for key, it in listed.items()}
    return ("Call", list_like(rng, term.args, RESTS), listed)


def number_like(rng, value):
    return ("hole", rng.choice(NUMBERS)) if rng.random() < 0.6 else ("literal", value)


def list_like(rng, items, rests):
    parts = [shape_like(rng, item) for item in items if rng.random() < 0.85]
    if rng.random() < 0.4:
        parts.insert(rng.randint(0, len(parts)), ("maybe", parts.pop() if parts else ("hole", NODES[0])))
    for _ in rests:
        if rng.random() < 0.5:
            parts.insert(rng.randint(0, len(parts)), ("rest", Rest(Expr)))
    return parts


def built(shape):
    match shape:
        case ("anything",):
            return anything
        case ("hole" | "rest" | "literal", it):
            return it
        case ("either", a, b):
            return either(built(a), built(b))
        case ("both", a, b):
            return built(a) & built(b)
        case ("only_use", a):
            return only_use(either(built(a)))
        case ("maybe", a):
            return maybe(built(a))
        case ("Num", value):
            return pattern(Num, built(value))
        case ("Add", is_in_order, a, b):
            both = pattern(Add, built(a), built(b))
            return in_order(both) if is_in_order else both
        case ("Sub", a, b):
            return pattern(Sub, built(a), built(b))
        case ("Sum", parts):
            return pattern(Sum, [built(it) for it in parts])
        case ("Call", parts, listed):
            return Call(anything, [built(it) for it in parts], {key: built(it) for key, it in listed.items()})


def holes_in(shape):
    if isinstance(shape, congru.Pattern):
        return {shape}
    inner = shape.values() if isinstance(shape, dict) else shape if isinstance(shape, (tuple, list)) else ()
    return set().union(*map(holes_in, inner))


def hole_of(shape):
    """The hole that takes all of what a shape matches."""
    return shape[1] if shape[0] == "hole" else hole_of(shape[1]) if shape[0] == "both" else None


class BruteForce:
    def __init__(self, root):
        self.reads = [root]
        congru.walk(root, lambda node: self.reads.extend(congru.children(node)))

    def all(self, pairs, taken):
        if not pairs:
            yield taken
            return
        for more in self.ways(*pairs[0], taken):
            yield from self.all(pairs[1:], more)

    def in_turn(self, parts, items, taken):
        match parts:
            case []:
                yield from [] if items else [taken]
            case [("rest", hole), *later]:
                for length in range(len(items) + 1):
                    yield from self.in_turn(later, items[length:], taken | {hole: tuple(items[:length])})
            case [first, *later]:
                for more in self.ways(first, items[0], taken) if items else []:
                    yield from self.in_turn(later, items[1:], more)
                for more in self.ways(first, None, taken) if first[0] == "maybe" else []:
                    yield from self.in_turn(later, items, more)

    def ways(self, shape, it, taken):
        match shape, it:
            case ("maybe", a), None:
                yield from self.ways(("hole", hole_of(a)), None, taken) if hole_of(a) is not None else [taken]
            case ("maybe", a), _:
                yield from self.ways(a, it, taken)
            case ("anything",), _:
                yield taken
            case ("literal", value), _ if value == it:
                yield taken
            case ("hole", hole), _ if taken.get(hole, it) == it:
                yield {hole: it} | taken
            case ("either", *sides), _:
                for side in sides:
                    yield from self.ways(side, it, taken)
            case ("both", a, b), _:
                yield from self.all([(a, it), (b, it)], taken)
            case ("only_use", a), _ if sum(read is it for read in self.reads) == 1:
                yield from self.ways(a, it, taken)
            case ("Num", value), Num():
                yield from self.ways(value, it.value, taken)
            case ("Add", is_in_order, a, b), Add(lhs, rhs):
                for x, y in [(lhs, rhs)] if is_in_order else [(lhs, rhs), (rhs, lhs)]:
                    yield from self.all([(a, x), (b, y)], taken)
            case ("Sub", a, b), Sub(lhs, rhs):
                yield from self.all([(a, lhs), (b, rhs)], taken)
            case ("Sum", parts), Sum(args):
                for order in itertools.permutations(args):
                    yield from self.in_turn(parts, order, taken)
            case ("Call", parts, listed), Call(_, args, attributes):
                if all(key in attributes or value[0] == "maybe" for key, value in listed.items()):
                    pairs = [(value, attributes.get(key)) for key, value in listed.items()]
                    for more in self.in_turn(parts, args, taken):
                        yield from self.all(pairs, more)


def described(holes, taken):
    """Equal terms are one, and what a Rest took has no order, since that of a Sum has none."""
    values = (taken(hole) for hole in holes)
    return tuple(
        frozenset(Counter(it or ()).items()) if isinstance(hole, Rest) else it
        for hole, it in zip(holes, values, strict=True)
    )


def check(seed):
    rng = random.Random(seed)
    term = random_term(rng, 3, [])
    shape = shape_like(rng, term)
    holes, found = list(holes_in(shape)), set()

    def note(m):
        if m.root is term:
            found.add(described(holes, m.__getitem__))

    Rules().add("r", built(shape), note).apply(term)
    expected = {described(holes, taken.get) for taken in BruteForce(term).ways(shape, term, {})}
    assert found == expected, (seed, built(shape), term)
    return len(expected)


def test_the_matcher_finds_every_way_and_no_other():
    counts = Counter(min(check(seed), 2) for seed in range(4000))
    assert min(counts[0], counts[1], counts[2]) > 200
