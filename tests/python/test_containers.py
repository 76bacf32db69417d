"""Map, Set and Array, against the built-in containers."""

import gc
import pickle
import random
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


@pytest.mark.parametrize("hold", [lambda it: Map({1: it}), lambda it: Set([it]), lambda it: Array([it])])
def test_a_cycle_is_collected(hold):
    class Holder: ...

    holder = Holder()
    holder.container = hold(holder)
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
