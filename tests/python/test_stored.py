"""What a release of the package stored opens whole."""

import pickle

import congru
import pytest
import stored
from harness import ROOT

FOLDERS = sorted(ROOT.glob("tests/released/*/python"))
each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)


def assert_whole(terms):
    """The text shows ignored fields, and which nodes are one."""
    assert {name: congru.to_string(term) for name, term in terms.items()} == {
        name: congru.to_string(term) for name, term in stored.terms().items()
    }
    assert all(terms[name] == term for name, term in stored.closed_terms().items())
    derived = terms["derived"]
    assert derived.type == derived.views[1] == derived.alias == derived.named["k"] == stored.Tensor("f32", 1, "none", 2)
    assert derived.padded == stored.Tensor("f32", 1, "none", 3)


@each_release
def test_saved_terms(folder):
    assert_whole({path.stem: congru.load(path.read_bytes()) for path in folder.glob("*.ir")})


@each_release
@pytest.mark.parametrize("protocol", stored.PROTOCOLS)
def test_pickles(folder, protocol):
    terms, objects = pickle.loads((folder / f"protocol{protocol}.pickle").read_bytes())
    assert_whole(terms)
    first, second, x, cell = objects["sharing"]
    assert first.args[0] is second.args[1].value is x and first.args[1] is second.args[0] is cell
    assert x.size == stored.Call(8) and second.args[1] == stored.Let(x, x, x)
    assert objects["containers"] == [congru.Map({x: stored.Colour.red}), congru.Set([1, "a"]), congru.Array([x, None])]
    assert objects["struct"] == stored.objects()["struct"] and objects["cpp_enum"] is stored.objects()["cpp_enum"]


@each_release
def test_fingerprints(folder):
    pinned = {name: digest for digest, name in map(str.split, (folder / "fingerprints.txt").read_text().splitlines())}
    assert pinned == {name: congru.fingerprint(term).hex() for name, term in stored.closed_terms().items()}
