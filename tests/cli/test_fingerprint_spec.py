"""The fingerprint as docs/formats.md specifies it, against the digests that the C++ tests pin."""

import struct
from hashlib import sha256

from harness import ROOT


def word(number):
    return struct.pack("<Q", number % 2**64)


def text(value):
    return b"s" + word(len(value)) + value.encode()


def record(*fields):
    return b"(" + b"".join(fields) + b")"


def listed(*elements):
    return b"l" + word(len(elements)) + b"".join(elements)


def unordered(*elements):
    return b"m" + word(len(elements)) + b"".join(sorted(elements))


def choice(index, held):
    return b"c" + word(index) + held


def node(name, *fields, number=None):
    return b"r" + sha256(text(name) + (b"" if number is None else word(number)) + record(*fields)).digest()


def fingerprint(root):
    return sha256(text("congru fingerprint 1") + word(1) + word(0) + root).hexdigest()


def test_the_pinned_digests_follow_from_the_specification():
    occurrence = b"r" + word(1 << 32 | 1) + bytes(24)
    token = node("test.Token", b"n", number=1)
    box = node(
        "congru.Box{items:[({}|bool|i64|f64|string|ref)]}", listed(choice(1, b"b" + word(1)), choice(4, text("s")))
    )
    call = node(
        "test.Call", unordered(record(text("n"), choice(2, b"i" + word(-2))), record(text("list"), choice(5, box)))
    )
    total = node("test.Add", unordered(occurrence, node("test.Num", b"d" + word(1 << 63))))
    sample = node("test.Fn", listed(node("test.Var", b"n")), node("test.Seq", listed(total, token, call, token)))

    payload = b"p" + word(2) + sha256(sha256(b"\1\2").digest()).digest()
    dense = node("congru.DenseAttr", record(b"u" + word(0x020008), listed(b"i" + word(2))), payload, b"b" + word(0))

    pinned = (ROOT / "tests/structure/stored_test.cpp").read_text()
    assert fingerprint(sample) in pinned
    assert fingerprint(dense) in pinned
