// Random terms of the test language, and a naive reference for what they mean.
#pragma once

#include <congru/reflect.hpp>
#include <ranges>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {

using Replacements = Map<const Node*, E>;

/// A term as a tree of text, with bound variables numbered and commutative operands sorted. Free variables that have a
/// replacement are written as that.
class NormalForm {
 public:
  explicit NormalForm(Replacements replacements = {}) : replacements_(std::move(replacements)) {}

  std::string of(const E& term) {
    if (!term) return "null";
    if (const auto* e = term.as<Num>()) return std::to_string(e->value);
    if (const auto* e = term.as<Add>()) return list("add(", {e->lhs, e->rhs}, true);
    if (const auto* e = term.as<Sub>()) return list("sub(", {e->lhs, e->rhs}, false);
    if (const auto* e = term.as<Seq>()) return list("seq(", e->items, false);
    if (const auto* e = term.as<Bag>()) return list("bag(", e->items, true);
    if (const auto* e = term.as<Noted>()) return list("noted(", {e->inner}, false);
    if (const auto* e = term.as<Token>()) return list("token" + streamed(e), {e->inner}, false);
    if (const auto* e = term.as<Def>()) return "def(" + binding({{e->var}, e->value});
    if (const auto* e = term.as<Fn>()) return scope("fn(", {{e->params, nullptr}}, e->body);
    if (const auto* e = term.as<Block>()) return scope("block(", e->bindings, e->result);
    if (const auto* e = term.as<Rec>()) return recursive_scope(*e);
    if (const auto* e = term.as<Let>()) return scope("let(" + of(e->value), {{{e->var}, nullptr}}, e->body);
    if (const auto* e = term.as<Call>()) return entries(e->attrs);
    const auto binder = std::find(bound_.rbegin(), bound_.rend(), term.get());
    if (binder != bound_.rend()) return std::to_string(binder - bound_.rbegin()) + '^';
    return replacements_.contains(term.get()) ? NormalForm().of(replacements_.at(term.get())) : streamed(term.get());
  }

 private:
  static std::string joined(std::string text, std::vector<std::string> parts, bool commutes) {
    if (commutes) std::ranges::sort(parts);
    for (const std::string& part : parts) text += part + ',';
    return text + ')';
  }

  std::string list(std::string name, const Array<E>& items, bool commutes) {
    std::vector<std::string> parts;
    for (const E& item : items) parts.push_back(of(item));
    return joined(std::move(name), parts, commutes);
  }

  std::string entries(const Map<String, Value>& attrs) {
    std::vector<std::string> parts;
    for (const auto& [key, value] : attrs)
      parts.push_back(value.is<E>() ? key.str() + of(value.as<E>())
                                    : list(key.str() + '[', value.as<Array<E>>(), false));
    return joined("call(", parts, true);
  }

  std::string binding(const Binding& binding) {
    std::string text = of(binding.value);
    for (const Ref<Var>& variable : binding.results) {
      text += is_defining_ ? ':' + of(variable->type) : '=' + of(variable);
      if (is_defining_) bound_.push_back(variable.get());
    }
    return text + ';';
  }

  std::string scope(std::string text, const Array<Binding>& bindings, const E& result) {
    const std::size_t outside = bound_.size();
    const bool was_defining = std::exchange(is_defining_, true);
    for (const Binding& one : bindings) text += binding(one);
    text += of(result) + ')';
    is_defining_ = was_defining;
    bound_.resize(outside);
    return text;
  }

  /// Adds the variables that a term defines for a scope around it.
  static void gather(const E& term, Set<Ref<Var>>& defined) {
    if (const auto* e = term.as<Let>()) gather(e->value, defined);
    if (const auto* e = term.as<Noted>()) gather(e->inner, defined);
    if (const auto* e = term.as<Sub>()) gather(seq({e->lhs, e->rhs}), defined);
    if (const auto* e = term.as<Seq>()) {
      for (const E& item : e->items) gather(item, defined);
    }
    if (const auto* e = term.as<Def>()) {
      gather(e->value, defined);
      defined.insert(e->var);
    }
  }

  std::string recursive_scope(const Rec& rec) {
    Set<Ref<Var>> defined;
    for (const Binding& one : rec.bindings) {
      gather(one.value, defined);
      for (const Ref<Var>& variable : one.results) defined.insert(variable);
    }
    gather(rec.result, defined);
    const std::size_t outside = bound_.size();
    const bool was_defining = std::exchange(is_defining_, true);
    std::string text = "rec(" + binding({Array<Ref<Var>>(defined), nullptr});
    is_defining_ = false;
    for (const Binding& one : rec.bindings) text += binding(one);
    text += of(rec.result) + ')';
    is_defining_ = was_defining;
    bound_.resize(outside);
    return text;
  }

  Replacements replacements_;
  std::vector<const Node*> bound_;
  bool is_defining_ = false;
};

inline std::string normal_form(const E& term, Replacements replacements = {}) {
  return NormalForm(std::move(replacements)).of(term);
}

/// Few variables and constants, so that shadowing, sharing and near misses are common.
class Terms {
 public:
  explicit Terms(std::uint64_t seed) : random(seed) {
    std::ranges::shuffle(variables, random.engine());
    const E type = seq({variables[0]});
    typed = {make<Var>("s", type), make<Var>("t", type)};
    token_ = make<Token>(variables[1]);
  }

  /// It may define variables for a scope around it.
  E any(int depth) {
    if (!made_.empty() && random.one_in(4)) {
      const auto [term, its_depth] = random.pick(made_);
      if (its_depth <= depth) return term;
    }
    return made_.emplace_back(fresh(depth), depth).first;
  }

  E closed(int depth) { return shut(any(depth)); }

  /// A term under enough scopes to be hashed along its spine.
  E tall(int depth) {
    E term = any(depth);
    for (int level = 14 + random.below(12); level > 0; --level) {
      const E side = closed(random.below(2));
      const E next = random.one_in(4) ? add(shut(term), side) : term;
      if (random.one_in(2)) {
        term = make<Let>(any_variable(), side, next);
      } else {
        term = (random.one_in(3) ? rec : block)({{some_variables(), side}}, next);
      }
    }
    return term;
  }

  /// The term with operands shuffled, variables renamed with no care for capture, and now and then a change.
  E variant(const E& term, int rarity = 40) {
    const auto again = [&](const E& inner) { return variant(inner, rarity); };
    if (random.one_in(rarity)) return closed(1);
    if (random.one_in(rarity / 6)) return term;
    if (const auto* e = term.as<Add>())
      return random.one_in(2) ? add(again(e->lhs), again(e->rhs)) : add(again(e->rhs), again(e->lhs));
    if (const auto* e = term.as<Sub>()) return sub(again(e->lhs), again(e->rhs));
    if (const auto* e = term.as<Seq>()) return seq(transform(e->items, again));
    if (const auto* e = term.as<Noted>()) return make<Noted>(again(e->inner), any(1));
    if (const auto* e = term.as<Def>()) return def(e->var, again(e->value));
    if (const auto* e = term.as<Bag>()) return bag(Array<E>(shuffled(transform(e->items, again))));
    if (const auto* e = term.as<Call>()) {
      Map<String, Value> attrs;
      for (const String& key : shuffled(Array<String>(e->attrs | std::views::keys))) {
        const Value& value = e->attrs.at(key);
        attrs.set(key,
                  value.is<E>() ? Value(again(value.as<E>())) : list_value(transform(value.as<Array<E>>(), again)));
      }
      return make<Call>(attrs);
    }
    if (const auto* e = term.as<Let>()) return renamed(make<Let>(e->var, again(e->value), again(e->body)), rarity);
    if (const auto* e = term.as<Fn>()) return renamed(fn(e->params, again(e->body)), rarity);
    const auto binding = [&](const Binding& old) { return Binding{old.results, again(old.value)}; };
    if (const auto* e = term.as<Block>())
      return renamed(block(transform(e->bindings, binding), again(e->result)), rarity);
    if (const auto* e = term.as<Rec>()) return renamed(rec(transform(e->bindings, binding), again(e->result)), rarity);
    return term;
  }

  [[nodiscard]] Array<Ref<>> all_variables() const { return concat(Array<Ref<>>(variables), Array<Ref<>>(typed)); }

  Random random;
  std::array<Ref<Var>, 3> variables{var("x"), var("y"), var("z")};
  std::array<Ref<Var>, 2> typed;
  bool has_identities = true;  ///< Typed variables and distinct nodes, which a substitution copies.

 private:
  static E shut(const E& term) { return reflect::is_open(*term) ? block({}, term) : term; }

  template <class T>
  std::vector<T> shuffled(const Array<T>& items) {
    std::vector<T> all(items.begin(), items.end());
    std::ranges::shuffle(all, random.engine());
    return all;
  }

  Value list_value(const Array<E>& items) { return random.one_in(2) ? Value(items) : Value(Array<Ref<>>(items)); }

  Ref<Var> any_variable() { return has_identities && random.one_in(5) ? random.pick(typed) : random.pick(variables); }

  Array<Ref<Var>> some_variables() {
    Array<Ref<Var>> some;
    for (int count = random.below(3); count > 0; --count) some.push_back(any_variable());
    return some;
  }

  /// Swaps two variables of one type. With a large `rarity`, only where that keeps the meaning.
  E renamed(const E& term, int rarity) {
    const auto [a, b] =
        random.one_in(4) ? std::pair(typed[0], typed[1]) : std::pair(variables[2], random.pick(variables));
    const auto keep_token = [&](const Token&) { return token_; };
    const E result = rewrite(term, keep_token, [&](const Var& v) -> Ref<Var> {
      if (v.type) return v.name == a->name ? b : v.name == b->name ? a : v.name == "s" ? typed[0] : typed[1];
      return &v == a.get() ? b : &v == b.get() ? a : nullptr;
    });
    return random.below(rarity) < 20 || normal_form(result) == normal_form(term) ? result : term;
  }

  E fresh(int depth) {
    const auto some = [&](int most, bool may_define) {
      Array<E> items;
      for (int count = random.below(most); count > 0; --count) {
        const E item = any(most > 5 ? std::min(depth - 1, 1) : depth - 1);
        items.push_back(may_define ? item : shut(item));
      }
      return items;
    };
    if (depth == 0) {
      if (has_identities && random.one_in(20)) return token_;
      return random.one_in(4) ? num(random.below(2)) : any_variable();
    }
    const E a = any(depth - 1);
    const auto binding = [&](const E& value) { return Binding{some_variables(), value}; };
    switch (random.below(15)) {
      case 0:
        return sub(a, any(depth - 1));
      case 1:
        return seq(some(4, true));
      case 2:
        return bag(some(random.one_in(4) ? 40 : 5, false));
      case 3:
        return make<Let>(any_variable(), a, any(depth - 1));
      case 4:
      case 5:
        return fn(some_variables(), a);
      case 6:
      case 7:
        return block(transform(some(4, true), binding), a);
      case 8:
        return def(any_variable(), a);
      case 9:
        return make<Call>(
            Map<String, Value>{{"a", shut(a)}, {random.one_in(4) ? "b" : "c", list_value(some(3, false))}});
      case 10:
        return make<Noted>(a, any(depth - 1));
      case 11:
      case 12:
        return rec(transform(some(4, true), binding), a);
      default:
        return add(shut(a), closed(depth - 1));
    }
  }

  E token_;
  std::vector<std::pair<E, int>> made_;
};

}  // namespace test
