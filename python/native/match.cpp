#include "match.hpp"

#include <algorithm>

#include "environment.hpp"
#include "instance.hpp"

namespace congru::python {
namespace {

using MatchObject = Instance<KeptMatch>;

bool takes_something(const Pattern& part) {
  return part->is == Pattern::Is::hole || part->is == Pattern::Is::rest || part->is_one_value;
}

void add_holes(const Pattern& part, std::vector<const Pattern*>& holes) {
  if (takes_something(part)) holes.push_back(&part);
  if (part->is == Pattern::Is::rest) return;
  for (const Pattern& inner : part->parts) add_holes(inner, holes);
}

const Pattern& required_hole(nb::handle given) {
  static auto* const cls = reinterpret_cast<PyTypeObject*>(nb::type<Pattern>().ptr());
  if (!PyObject_TypeCheck(given.ptr(), cls) || !nb::inst_ready(given))
    fail_type(std::string("a Match takes a hole, not ") + Py_TYPE(given.ptr())->tp_name);
  return *nb::inst_ptr<Pattern>(given);
}

[[noreturn]] void fail_hole() { throw nb::key_error("that hole is not in the pattern that matched"); }

nb::object taken_by(const Pattern& hole, const Match& match) {
  using detail::Capture;
  const detail::Captured& captured = detail::captured_by(match);
  const Capture* capture = std::ranges::find(captured.captures, hole.get(), &Capture::hole);
  if (capture == captured.captures.end() || !takes_something(hole)) fail_hole();
  if (hole->is == Pattern::Is::rest) {
    nb::list items;
    for (const AnyView value : match.values(hole)) items.append(read_any(value));
    return nb::tuple(items);
  }
  if (capture->is == Capture::Is::nothing) return nb::none();
  return capture->type ? read_any(captured.element(*capture, 0)) : wrap(*static_cast<const Node*>(capture->data));
}

}  // namespace

nb::object KeptMatch::ask(nb::handle function, const Pattern& shape, const Match& match) {
  const nb::object object = MatchObject::make({shape, match});
  const auto end_loan = [&] {
    if (Py_REFCNT(object.ptr()) > 1) MatchObject::of(object).keep();
  };
  nb::object result;
  try {
    result = call(function, object);
  } catch (...) {
    end_loan();  // A traceback may hold the match.
    throw;
  }
  end_loan();
  return result;
}

nb::object KeptMatch::kept(const Pattern& shape, const Match& match, nb::handle cursor) {
  KeptMatch kept(shape, match);
  kept.keep();
  kept.cursor_ = nb::borrow(cursor);
  return MatchObject::make(std::move(kept));
}

void KeptMatch::keep() {
  const Match& match = *std::exchange(lent_, nullptr);
  shape_ = *lent_shape_;
  roots_ = read_any(match.roots());
  std::vector<const Pattern*> holes;
  add_holes(shape_, holes);
  taken_.reserve(holes.size());
  for (const Pattern* hole : holes) taken_.emplace_back(hole->get(), taken_by(*hole, match));
}

nb::object KeptMatch::at(nb::handle self, nb::handle hole) {
  const KeptMatch& match = MatchObject::of(self);
  const Pattern& wanted = required_hole(hole);
  if (match.lent_) return taken_by(wanted, *match.lent_);
  for (const auto& [address, taken] : match.taken_) {
    if (address == wanted.get()) return taken;
  }
  fail_hole();
}

nb::object KeptMatch::root(nb::handle self) {
  const KeptMatch& match = MatchObject::of(self);
  return match.lent_ ? wrap(match.lent_->root()) : nb::object(match.roots_[0]);
}

nb::object KeptMatch::roots(nb::handle self) {
  const KeptMatch& match = MatchObject::of(self);
  return match.lent_ ? read_any(match.lent_->roots()) : match.roots_;
}

nb::handle KeptMatch::cursor() const {
  if (!cursor_) throw Error("a Match knows its uses and its environment only in the call that it is given to");
  return cursor_;
}

nb::object KeptMatch::uses(nb::handle self, nb::handle hole) {
  const KeptMatch& match = MatchObject::of(self);
  if (match.lent_) return nb::int_(match.lent_->uses(required_hole(hole)));
  return match.cursor().attr("uses")(at(self, hole));
}

nb::object KeptMatch::environment(nb::handle self) {
  const KeptMatch& match = MatchObject::of(self);
  if (match.lent_) return match.lent_->environment(PassEnvironment::current()).object;
  return match.cursor().attr("environment");
}

void KeptMatch::bind(nb::module_& module) {
  static PyMethodDef methods[] = {method<uses>("uses"), {}};
  static PyGetSetDef properties[] = {
      property<root>("root"), property<roots>("roots"), property<environment>("environment"), {}};
  module.attr("Match") =
      MatchObject::define("congru._native.Match",
                          {{Py_mp_subscript, slot(binary<at>)}, {Py_tp_methods, methods}, {Py_tp_getset, properties}});
}

}  // namespace congru::python
