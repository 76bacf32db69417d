"""IR that one program saves and another loads, with declarations that have changed in between."""

from toolchain import program, sh

START = """
#include <congru/congru.hpp>
#include <fstream>
#include <iostream>
using namespace congru;
"""

OLD = """
enum class Pad { none, same, valid };
enum class Flags { a = 1, b = 2 };
struct Size { int width; std::string note; CONGRU_FIELDS(width, ignored(note)); };
struct Var : Node { CONGRU_VARIABLE("Var"); };
struct Def : Node { Ref<Var> var; Value value; CONGRU_NODE("Def", value, defines(var)); };
struct Block : Node { Array<Ref<>> steps; CONGRU_NODE("Block", scope(steps)); };
struct Conv : Node { int stride; Pad pad; Array<Size> sizes; int cached; CONGRU_NODE("Conv", stride, pad, sizes, ignored(cached)); };
struct Span : Node { std::string file; CONGRU_NODE("Span", file); };
struct Plain : Node { int x; Value span; CONGRU_NODE("Plain", x, ignored(span)); };
struct Lost : Node { int x, y; CONGRU_NODE("Lost", x, y); };
struct Retyped : Node { int x; CONGRU_NODE("Retyped", x); };
struct Mode : Node { Pad pad; Flags flags; CONGRU_NODE("Mode", pad, flags); };
void put(const char* name, const Ref<>& term) {
  std::ofstream(name) << save(term);
  std::cout << name << ' ' << fingerprint(term) << '\\n';
}
Ref<> defining(Value value) { auto x = make<Var>(); return make<Block>(Array<Ref<>>{make<Def>(x, value), x}); }
int main() {
  put("conv", make<Conv>(2, Pad::valid, Array<Size>{{3, "three"}}, 9));
  put("plain", make<Plain>(1, Array{make<Span>("a.py")}));
  put("span", defining(Array{make<Span>("a.py")}));
  put("lost", make<Lost>());
  put("retyped", make<Retyped>());
  put("removed", make<Mode>(Pad::same, Flags::a));
  put("unnamed", make<Mode>(Pad::none, Flags{3}));
  put("floats", defining(Array{0.5F}));
  put("nested", defining(Map<std::string, Array<std::pair<Value, std::optional<short>>>>{{"k", {{Set{1U}, 2}}}}));
  put("pads", defining(Array{Pad::valid}));
}
"""

NEW = """
enum class Pad { causal, none, valid = 7 };
enum class Flags { c = 1, a = 2, b = 4 };
struct Size { int height = 1; int width; CONGRU_FIELDS(height, width); };
struct Var : Node { CONGRU_VARIABLE("Var"); };
struct Def : Node { Ref<Var> var; Value value; CONGRU_NODE("Def", value, defines(var)); };
struct Block : Node { Array<Ref<>> steps; CONGRU_NODE("Block", scope(steps)); };
struct Conv : Node {
  Array<Size> sizes; Pad pad; int stride; int groups = 1; int cached;
  CONGRU_NODE("Conv", sizes, pad, stride, added(groups), derived(cached));
  void canonicalize() { cached = 10 * stride; }
};
struct Plain : Node { int x; int y = 4; Array<Ref<>> z; CONGRU_NODE("Plain", added(y), x, added(commutative(z))); };
struct Lost : Node { int x; CONGRU_NODE("Lost", x); };
struct Retyped : Node { float x; CONGRU_NODE("Retyped", x); };
struct Mode : Node { Pad pad; Flags flags; CONGRU_NODE("Mode", pad, flags); };
int main(int, char** arguments) try {
  const Ref<> term = load(Bytes::map_file(arguments[1]));
  std::cout << term << ' ' << fingerprint(term) << ' ' << (fingerprint(load(save(term))) == fingerprint(term));
  if (const auto* conv = term.as<Conv>()) std::cout << " cached=" << conv->cached;
  if (term.as<Plain>()) std::cout << " other=" << (fingerprint(make<Plain>(1, 5)) != fingerprint(term));
  walk(term, [](const Def& def) { std::cout << " valid=" << (def.value == Value(Array{Pad::valid})); });
} catch (const Error& error) {
  std::cout << error.what();
}
"""


def test_a_later_program_loads_by_name_or_says_what_it_lacks():
    fingerprints = dict(line.split() for line in sh(program(START + OLD)).splitlines())
    loader = program(START + NEW)
    loaded = {name: sh(loader, name) for name in fingerprints}
    assert loaded["conv"].startswith("Conv(sizes=[(height=1, width=3)], pad=7, stride=2, groups=1) ")
    assert loaded["conv"].endswith(" 1 cached=20")
    assert loaded["plain"] == f"Plain(y=4, x=1, z=[]) {fingerprints['plain']} 1 other=1"
    assert 'the node type "Span", which this program does not declare' in loaded["span"]
    assert 'Lost was saved with the field "y", which this program does not declare' in loaded["lost"]
    assert "Retyped.x was saved as i32, but is declared as f32" in loaded["retyped"]
    assert 'the enumerator "same", which this program does not' in loaded["removed"]
    assert "the number 3 of an enum whose enumerators have changed" in loaded["unnamed"]
    assert "value=[0.5]" in loaded["floats"] and loaded["floats"].endswith(f"{fingerprints['floats']} 1 valid=0")
    assert 'value={"k": [({1}, 2)]}' in loaded["nested"] and f"{fingerprints['nested']} 1" in loaded["nested"]
    assert loaded["pads"].endswith("valid=1")
