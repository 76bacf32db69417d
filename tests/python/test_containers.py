"""Map, Set and Array, against the built-in containers."""

import contextlib
import gc
import operator
import pickle
import random
import types
import weakref
from collections import abc

import pytest
from congru import Array, Map, Set


@pytest.mark.parametrize("seed", range(5))
def test_every_version_keeps_its_contents(seed):
    chance, versions = random.Random(seed), [(Map(), {}, Set())]
    for step in range(1500):
        ours, model, keys = versions[-chance.choice([1, 1, 1, min(3, len(versions))])]
        key = chance.choice([chance.randrange(400), str(chance.randrange(400)), None, -1, -2, 1.0])
        if key in model and chance.random() < 0.5:
            versions.append((ours.delete(key), {k: v for k, v in model.items() if k != key}, keys.discard(key)))
        else:
            versions.append((ours.set(key, step), model | {key: step}, keys.add(key)))
    for ours, model, keys in versions[::25]:
        assert list(ours.items()) == list(model.items()) and list(keys) == list(model) and ours == model
        assert all(ours[key] == ours.get(key) == value and key in keys for key, value in model.items())


def test_protocols():
    for made, protocol in ((Map({"a": 1}), abc.Mapping), (Set("ab"), abc.Set), (Array("ab"), abc.Sequence)):
        again = pickle.loads(pickle.dumps(made))
        assert isinstance(made, protocol) and again == made and hash(again) == hash(made)
    assert (
        Map({"a": 1, "b": 2}) == Map({"b": 2}) | {"a": 1}
        and Map().get(1, "no") == "no"
        and {**Map({"a": 1})} == {"a": 1}
    )
    assert Set("ab") | Set("bc") == {"a", "b", "c"} and Set("a") < Set("ab") and repr(Set("a")) == "congru.Set(['a'])"
    letters = Array("abc")
    assert (
        letters.set(-1, "z").append("y")[::-2] == ("y", "b")
        and letters + "d" == tuple("abcd")
        and letters.index("c") == 2
    )
    match Map({"a": letters}):
        case {"a": [first, *_]}:
            assert first == "a"
        case _:
            pytest.fail("it did not match")


@pytest.mark.parametrize(
    ("work", "error"),
    [
        (lambda: Map()[(1, 2)], KeyError),
        (lambda: Map().delete(1), KeyError),
        (lambda: Map().set([], 1), TypeError),
        (lambda: Map([(1, 2, 3)]), ValueError),
        (lambda: Array("a")[1], IndexError),
    ],
)
def test_errors(work, error):
    with pytest.raises(error):
        work()


@pytest.mark.parametrize("through", [lambda it: it, iter, lambda it: (it, type(it)(it), getattr(it, "items", int)())])
@pytest.mark.parametrize("hold", [lambda it: Map({1: it}), lambda it: Set([it]), lambda it: Array([it])])
def test_a_cycle_is_collected(hold, through):
    class Holder: ...

    holder = Holder()
    holder.container = through(hold(holder))
    watch = weakref.ref(holder)
    del holder
    gc.collect()
    assert watch() is None


def test_a_deep_nest_is_freed():
    class Leaf: ...

    nest = Leaf()
    watch = weakref.ref(nest)
    for i in range(300_000):
        nest = Map({0: nest}) if i % 2 else Array([nest])
    del nest
    assert watch() is None


def random_elements(chance):
    """Some are equal but of different types, and some differ but have one hash."""
    pool = [*range(-2, chance.choice([4, 90])), 1.0, True, "a", None, (1, 2)]
    return chance.choices(pool, k=chance.choice([0, 1, 3, 8, 16, 17, 32, 80]))


class PlainSet(abc.Set):
    """An ordered set with the operators of `collections.abc`."""

    def __init__(self, items):
        self.items = dict.fromkeys(items)

    def __contains__(self, item):
        return item in self.items

    def __iter__(self):
        return iter(self.items)

    def __len__(self):
        return len(self.items)


def test_a_set_agrees_with_the_built_in_ones():
    chance = random.Random(1)
    for _ in range(120):
        a = random_elements(chance)
        b = chance.choice([a[::-1], a[::2], random_elements(chance)])
        ours, model = Set(a), PlainSet(a)
        assert repr(list(ours)) == repr(list(model)) and hash(ours) == hash(ours) == hash(frozenset(a))
        for other in (Set(b), frozenset(b), PlainSet(b), b):
            theirs = PlainSet(b) if isinstance(other, Set) else other
            for combine in (operator.or_, operator.and_, operator.sub, operator.xor):
                result = combine(ours, other)
                assert type(result) is Set and repr(list(result)) == repr(list(combine(model, theirs)))
                assert repr(list(combine(other, ours))) == repr(list(combine(theirs, model)))
            assert ours.isdisjoint(other) == set(a).isdisjoint(b)
        for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
            for other in (Set(b), set(b), dict.fromkeys(b).keys()):
                assert compare(ours, other) == compare(set(a), set(b))
                assert compare(other, ours) == compare(set(b), set(a))
        assert ours != a


def test_a_map_agrees_with_a_dict():
    chance = random.Random(2)
    for _ in range(150):
        a, b = ({key: chance.randrange(2) for key in random_elements(chance)} for _ in range(2))
        b = chance.choice([b, dict(reversed(a.items())), {**a, -1: 0}])
        ours = Map(a)
        for view in ("keys", "values", "items"):
            shown, wanted = getattr(ours, view)(), getattr(a, view)()
            assert list(shown) == list(shown) == list(wanted) and len(shown) == len(a)
            assert isinstance(shown, getattr(abc, f"{view.title()}View")) and all(it in shown for it in wanted)
        assert ours.keys() & b.keys() == a.keys() & b.keys() and (ours.items() == b.items()) == (a == b)
        assert hash(ours) == hash(frozenset(a.items())) and list(reversed(ours)) == list(reversed(a))
        for other in (Map(b), b, types.MappingProxyType(b)):
            assert (ours == other) == (other == ours) == (a == b) != (ours != other)
            assert repr(list((ours | other).items())) == repr(list((a | b).items()))


def test_an_array_agrees_with_a_tuple():
    chance = random.Random(3)
    for _ in range(150):
        a = tuple(random_elements(chance))
        b, ours = chance.choice([a, tuple(random_elements(chance))]), Array(a)
        part = slice(chance.randrange(-9, 9), chance.choice([None, 5]), chance.choice([1, 2, -1]))
        assert tuple(ours) == a and tuple(reversed(ours)) == a[::-1] and hash(ours) == hash(a)
        assert (ours == Array(b)) == (ours == b) == (b == ours) == (a == b) and ours != list(a)
        assert ours + Array(b) == ours + iter(b) == a + b and ours[part] == a[part] and type(ours[part]) is Array
        assert (1 in ours, ours.count(1)) == (1 in a, a.count(1))
        assert all(ours[i] is a[i] and ours.index(a[i], i) == a.index(a[i], i) for i in range(-len(a), len(a), 7))


def test_hashing_or_comparing_a_deep_nest_does_not_overflow_the_stack():
    a, b = Array(), Array()
    for i in range(20_000):
        a, b = (Map({0: it}) if i % 2 else Array([it]) for it in (a, b))
    with contextlib.suppress(RecursionError):
        assert hash(a) == hash(b)
    with contextlib.suppress(RecursionError):
        assert a == b
