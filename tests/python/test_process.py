"""Depth, leaks, threads, Ctrl-C, imports and exit."""

import gc
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import congru
import pytest
from calc import Add, Call, Expr, Let, Neg, Num, Var

PRELUDE = "import congru, copy, gc, pickle, signal, threading\nfrom calc import *\n"


def run_python(text):
    done = subprocess.run(
        [sys.executable, "-X", "dev", "-c", PRELUDE + textwrap.dedent(text)], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_chain_a_million_deep():
    assert (
        run_python("""
        def chain(leaf):
            for _ in range(10**6):
                leaf = Neg(leaf)
            return leaf
        def work():
            x = Var("x")
            a, b, one = chain(x), chain(Num(1)), Num(1)
            assert a != b and hash(a) != hash(b) and len(repr(a)) < 5000 < len(congru.to_string(a))
            assert congru.substitute(a, {x: one}) == congru.rewrite(a, {Var: lambda _: one}) == b
            assert congru.mutate(a, use=lambda *_: one) == congru.load(congru.save(b)) == pickle.loads(pickle.dumps(b))
            assert congru.fingerprint(a, [x]) != congru.fingerprint(copy.deepcopy(b)) and len(congru.diff(a, b)) == 1
            assert congru.walk(a, lambda _: None) and congru.Uses(a).count(x) == 1 and a._repr_svg_() is None
            e = congru.Hole(Expr)
            assert congru.Rules().add("twice", congru.pattern(Neg, congru.pattern(Neg, e)), e).apply(a) is x
            assert congru.find_renaming(a, pickle.loads(pickle.dumps(congru.merge_equal(congru.freshen(a)))))
            gc.collect()
            print("done")
        threading.stack_size(1 << 19)
        threading.Thread(target=work).start()
    """)
        == "done\n"
    )


def exercise(x):
    term = Let(Num(1), x, Call("f", [Add(x, Num(2)), Neg(x)]))
    e = congru.Hole(Expr)
    results = [
        congru.rewrite(term, {Num: lambda n: Num(n.value + 1)}),
        congru.mutate(term, use=lambda v, at: at.definition(v)),
        congru.Rules().add("r", congru.pattern(Neg, e), lambda m: m[e], lambda _: True).apply(term, []),
        congru.load(congru.save(term)),
        congru.diff(term, term.body),
        congru.Map({x: term}).set(term, x)[x].body.args,
        term.__reduce__(),
    ]
    for wrong in (lambda: Call("f", [x, 1]), lambda: congru.walk(term, lambda node: node.missing)):
        with pytest.raises((TypeError, AttributeError)):
            wrong()
    return results


def test_nothing_leaks():
    x = Var("x")

    def measure():
        for _ in range(500):
            exercise(x)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(it) for it in (x, Var, Num, Call)]

    tracemalloc.start()
    try:
        (bytes_before, counts_before), (bytes_after, counts_after) = measure(), measure()
    finally:
        tracemalloc.stop()
    assert counts_after == counts_before and bytes_after - bytes_before < 8 * 500


def test_threads_share_terms_and_a_context():
    context, x = congru.Context(), Var("x")
    shared = Call("f", [Add(x, Num(i)) for i in range(300)])

    def work(i):
        exercise(x)
        return context.intern(congru.substitute(shared, {x: Num(i % 4)}))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(200)))
    assert all(result is results[i % 4] for i, result in enumerate(results)) and len(set(results)) == 4


@pytest.mark.parametrize(
    "work",
    [
        "congru.loops.interpret(congru.loops.parse('kernel k(y: output i64) { for i in 0..4000000000000 { y[] = i; } }'), {})",
        "congru.match(congru.pattern(Bag, [congru.Hole() for _ in range(20)]), Bag(map(Num, range(20))), callable)",
        "congru.mutate(tower, {Num: lambda _, at: at.environment and None}, environment=paths)",
    ],
    ids=["interpret", "match", "mutate"],
)
def test_ctrl_c_stops_work_that_would_not_end(work):
    assert (
        run_python(f"""
        @congru.node("Bag", commutative=["items"])
        class Bag(Expr):
            items: list[Expr]
        tower = Num(0)
        for level in range(30_015):
            tower = Sub(tower, tower) if level >= 30_000 else Call("f", [tower])
        paths = congru.Environment("", {{Sub: lambda node, field, outer: outer + field}})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            {work}
        except KeyboardInterrupt:
            print("stopped")
    """)
        == "stopped\n"
    )


@pytest.mark.parametrize("stack", [0, 1 << 19, 1 << 20], ids=["main", "512K", "1M"])
def test_endless_nesting_is_a_recursion_error(stack):
    assert (
        run_python(f"""
        import sys, typing
        sys.setrecursionlimit(10**6)
        body = Call("self")
        for _ in range(25):
            body = Neg(body)
        rules = congru.Rules().add("inline", congru.pattern(Call), lambda m: rules.apply(body))
        @congru.node("Endless")
        class Endless(Expr):
            inner: typing.Any
            def check(self):
                if isinstance(self.inner, Num):
                    congru.substitute(deep, {{x: self.inner}})
        x, ring = Var("x"), []
        ring.append(ring)
        deep = congru.rewrite(body, {{Call: lambda _: Endless(x)}})
        ways = [
            lambda: rules.apply(body),
            lambda: congru.rewrite(body, {{Call: lambda _: ways[1]()}}),
            lambda: congru.mutate(body, {{Call: lambda *_: ways[2]()}}),
            lambda: congru.walk(body, {{Call: lambda _: ways[3]()}}),
            lambda: congru.match(congru.anything, body, lambda _: ways[4]()),
            lambda: Endless(Num(1)),
            lambda: Endless(ring),
        ]
        def work():
            for way in ways:
                try:
                    way()
                except RecursionError:
                    print(end=".")
        threading.stack_size({stack})
        threading.Thread(target=work).start() if {stack} else work()
    """)
        == "." * 7
    )


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, MemoryError, RecursionError])
def test_what_interrupts_a_check_is_no_refusal(error):
    armed = []

    @congru.node(f"process.{error.__name__}")
    class Checked(Expr):
        inner: Expr

        def check(self):
            if armed:
                raise error

    term, e = Checked(Num(1)), congru.Hole(Expr)
    saved = congru.save(term)
    armed.append(True)
    for work in (
        lambda: congru.mutate(term, {Num: lambda *_: Num(2), Checked: lambda node, _: node.inner}),
        lambda: (
            congru.Rules().add("a", congru.pattern(Num, 1), Num(2)).add("b", congru.pattern(Checked, e), e).apply(term)
        ),
        lambda: congru.Rules().add("wrap", congru.pattern(Neg, e), congru.pattern(Checked, e)).apply(Neg(Num(1))),
        lambda: congru.load(saved),
    ):
        with pytest.raises(error):
            work()


def test_a_second_import_gives_the_first_package():
    assert (
        run_python("""
        import sys
        first, x = congru, Var("x")
        for _ in range(2):
            for name in [name for name in sys.modules if name.startswith("congru")]:
                del sys.modules[name]
            gc.collect()
            import congru.loops
            from congru import Node, models
            print(congru is first, isinstance(x, Node), models is first.models, pickle.loads(pickle.dumps(x)).name)
    """)
        == "True True True x\n" * 2
    )


@pytest.mark.parametrize("before", ["", "import congru"], ids=["first", "second"])
def test_an_import_in_a_subinterpreter_is_refused_and_harms_nothing(before):
    pytest.importorskip("_testcapi", reason="this Python lacks its test module, which makes subinterpreters")
    inner = "try:\n import congru\nexcept ImportError as error:\n print(error, flush=True)"
    script = f"{before}\nimport _testcapi\n_testcapi.run_in_subinterp({inner!r})\nimport congru\nprint(congru.Map({{1: 2}}).set(3, 4))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.stdout == "congru cannot run in a subinterpreter\ncongru.Map({1: 2, 3: 4})\n", done.stderr


def test_the_interpreter_exits_cleanly_while_threads_work():
    assert (
        run_python("""
        kept = congru.Map({Var("x"): congru.Context()})
        term = Call("f", [Neg(Num(i)) for i in range(2000)])
        def forever(work):
            while True:
                work()
        for work in (lambda: congru.fingerprint(term), lambda: congru.rewrite(term, lambda n: sum(range(50)) and None), lambda: congru.load(congru.save(term))):
            threading.Thread(target=forever, args=[work], daemon=True).start()
        threading.Event().wait(0.2)
        print("bye")
    """)
        == "bye\n"
    )
