"""Analysis: its facts, its errors and its memory."""

import gc
import random
import threading
import weakref

import congru
import pytest
from congru import Analysis
from located import Add, Boxed, Call, Expr, Num, in_order, parts, random_graph


def value(node, of):
    """It has no handler for Boxed, passes over a call's second argument, and sometimes divides by zero."""
    match node:
        case Num(number):
            return number
        case Add(lhs, rhs):
            return of(lhs) + of(rhs)
    return 6 // of(node.args[0]) if node.args else 5


def by_recursion(node):
    if isinstance(node, Boxed):
        raise congru.Error
    return value(node, by_recursion)


def outcome(function, node):
    try:
        return function(node)
    except (ZeroDivisionError, congru.Error) as error:
        return type(error)


def test_it_agrees_with_recursion_and_computes_each_fact_once():
    computed = []

    def handler(node, of):
        fact = value(node, of)
        computed.append(id(node))
        return fact

    analysis, seen = Analysis(dict.fromkeys([Num, Add, Call], handler)), set()
    for seed in range(300):
        rng = random.Random(seed)
        nodes = in_order(random_graph(rng, 14))
        for node in rng.choices(nodes, k=20):
            expected = outcome(by_recursion, node)
            assert outcome(analysis, node) == expected, seed
            seen.add(expected)
        assert len(set(computed)) == len(computed)
        computed.clear()
    assert {ZeroDivisionError, congru.Error, 0, 1, 5} < seen


def sizes():
    return Analysis(lambda node, of: 1 + sum(map(of, parts(node))))


def test_a_deep_chain_needs_no_stack_even_if_it_fails():
    chain = Num(0)
    for _ in range(20_000):
        chain = Call("f", [chain])
    failing = Analysis({Num: value, Call: value})
    assert sizes()(chain) == 20_001
    assert outcome(failing, chain) is outcome(failing, chain.args[0]) is ZeroDivisionError
    with pytest.raises(congru.Error, match=r"no handler for located\.Num"):
        Analysis({Call: value})(chain)


def test_an_interruption_ends_the_question_even_from_a_node_that_is_not_needed():
    def interrupt(_node, _of):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Analysis({Num: interrupt, Add: lambda _node, _of: 0})(Add(Num(1), Num(2)))


def test_asking_about_each_node_that_a_pass_builds_is_linear():
    calls = []
    size = Analysis(lambda node, of: calls.append(1) or 1 + sum(map(of, parts(node))))
    chain = Num(0)
    for _ in range(2000):
        chain = Call("f", [chain])
    result = congru.rewrite(chain, {Call: lambda node: Add(node.args[0], Num(size(node)))})
    assert result.rhs.value == 4000 and len(calls) < 3 * 2000 + 1


def test_a_callback_may_ask_about_a_draft():
    @congru.node("located.Inverse")
    class Inverse(Expr):
        operand: Expr

        def check(self):
            if self.operand == Num(0):
                raise ValueError("of zero")

    total = Analysis({Num: value, Inverse: lambda node, of: 10 + of(node.operand)})
    callbacks = {Num: lambda _node, _at: Num(0), Inverse: lambda node, _at: Num(total(node))}
    assert congru.mutate(Inverse(Num(3)), callbacks) == Num(10)


class Fact:
    pass


def test_dead_nodes_are_dropped_though_several_analyses_know_them():
    alive = weakref.WeakSet()

    def tracked(_node, _of):
        fact = Fact()
        alive.add(fact)
        return fact

    analyses = [Analysis(tracked), Analysis(tracked), Analysis(lambda node, _of: node), Analysis(lambda *_: 1 // 0)]
    kept = Num(1)
    fact = analyses[0](kept)
    for seed in range(600):
        term = random_graph(random.Random(seed), 20)
        for analysis in analyses:
            outcome(analysis, term)
        assert len(alive) < 2000
    del term
    for analysis in analyses[::-1]:
        analysis.collect()
    assert set(alive) == {fact} and analyses[0](kept) is fact


def test_the_cycle_collector_frees_it():
    def make():
        through_handler = Analysis(lambda _node, _of: through_handler and 1)
        through_fact = Analysis(lambda _node, of: (of,))
        assert through_handler(Num(1)) == 1 and through_fact(Num(1)) == (through_fact,)
        return weakref.ref(through_handler), weakref.ref(through_fact)

    references = make()
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_threads_may_share_one():
    def size_without_the_gil(node, of):
        congru.to_string(node)
        return 1 + sum(map(of, parts(node)))

    def by_hand(node):
        return 1 + sum(map(by_hand, parts(node)))

    def work(first):
        terms = (random_graph(random.Random(seed), 10) for seed in range(first, first + 100))
        agreed.extend(size(term) == by_hand(term) for term in terms)

    size, agreed = Analysis(size_without_the_gil), []
    threads = [threading.Thread(target=work, args=(100 * i,)) for i in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert agreed == [True] * 300
