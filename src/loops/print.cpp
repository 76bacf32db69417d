#include <congru/loops/text.hpp>

#include "loops/writer.hpp"

namespace congru::loops {
namespace {

bool is_tagged(const Stmt& stmt) { return !tag_of(stmt).id.empty() || !tag_of(stmt).labels.empty(); }

class Printer {
 public:
  explicit Printer(Writer::Undeclared undeclared) : out_(undeclared) {}

  std::string print(const Kernel& kernel) && {
    out_ << "kernel ";
    is_word(kernel.name) ? void(out_ << kernel.name.view()) : out_.write_string(kernel.name);
    out_ << "(";
    for (const Ref<>& parameter : kernel.parameters) {
      if (&parameter != kernel.parameters.data()) out_ << ", ";
      const auto* scalar = parameter.as<Param>();
      const auto* buffer = parameter.as<Buffer>();
      out_.write_name(scalar ? scalar->name : buffer->name);
      scalar ? void(out_ << ": " << to_string(scalar->type)) : write_buffer_type(*buffer);
      out_.declare_parameter(parameter, scalar ? scalar->name : buffer->name);
    }
    out_ << ")";
    open_block(*kernel.body);
    return std::move(*this).drain() + '\n';
  }

  std::string print(const Stmt& stmt) && {
    write(stmt, true);
    return std::move(*this).drain();
  }

 private:
  enum class Op : std::uint8_t { statement, last_statement, close, unbind, otherwise };
  struct Task {
    Op op;
    const Stmt* stmt = nullptr;
  };

  std::string drain() && {
    while (!tasks_.empty()) {
      const auto [op, stmt] = tasks_.back();
      tasks_.pop_back();
      if (op == Op::unbind) {
        out_.unbind();
      } else if (op == Op::close) {
        out_.close_block();
      } else if (op == Op::otherwise) {
        out_ << " else";
        as<If>(*stmt) && !is_tagged(*stmt) ? (out_ << " ", write(*stmt, false)) : open_block(*stmt);
      } else {
        out_.new_line();
        write(*stmt, op == Op::last_statement);
      }
    }
    return std::move(out_).take();
  }

  void push_statements(std::span<const Ref<Stmt>> stmts) {
    for (std::size_t i = stmts.size(); i-- > 0;) {
      tasks_.push_back({i + 1 == stmts.size() ? Op::last_statement : Op::statement, stmts[i].get()});
    }
  }

  /// A block of one statement parses as that statement, and any other as a sequence.
  void push_body(const Stmt& body) {
    const auto* sequence = as<StmtSeq>(body);
    if (sequence && sequence->stmts.size() != 1 && !is_tagged(body)) return push_statements(sequence->stmts);
    tasks_.push_back({Op::last_statement, &body});
  }

  void open_block(const Stmt& body) {
    out_ << " {";
    tasks_.push_back({Op::close});
    push_body(body);
  }

  void write_buffer_type(const Buffer& buffer) {
    out_ << ": ";
    if (buffer.access != Access::cache || as<BufferParam>(buffer)) out_ << to_string(buffer.access) << " ";
    out_ << to_string(buffer.tensor.dtype);
    if (!buffer.tensor.shape.empty()) out_ << buffer.tensor.shape;
    if (buffer.memory != Memory::cpu) out_ << " in " << to_string(buffer.memory);
  }

  void write_tag(const Tag& tag) {
    const auto write_one = [&](std::string_view opener, const String& text) {
      out_ << opener;
      out_.write_string(text);
      out_ << ") ";
    };
    if (!tag.id.empty()) write_one("@id(", tag.id);
    for (const String& label : tag.labels) write_one("@label(", label);
  }

  void write_element(const Ref<Buffer>& buffer, const Array<Ref<Expr>>& indices) {
    out_ << buffer;
    if (!indices.empty()) out_ << indices;
  }

  void write(const Stmt& stmt, bool is_last) {
    write_tag(tag_of(stmt));
    if (const auto* definition = as<VarDef>(stmt)) {
      write_definition(*definition, is_last);
    } else if (const auto* loop = as<For>(stmt)) {
      write_loop(*loop);
    } else if (const auto* branch = as<If>(stmt)) {
      out_ << "if " << branch->condition;
      if (branch->otherwise) tasks_.push_back({Op::otherwise, branch->otherwise.get()});
      open_block(*branch->then);
    } else if (const auto* guarded = as<Guarded>(stmt)) {
      out_ << (as<Assert>(stmt) ? "assert " : "assume ") << guarded->condition;
      open_block(*guarded->body);
    } else if (const auto* sequence = as<StmtSeq>(stmt)) {
      out_ << "seq {";
      tasks_.push_back({Op::close});
      push_statements(sequence->stmts);
    } else if (const auto* product = as<MatMul>(stmt)) {
      write_matmul(*product);
    } else {
      write_simple(stmt);
      out_ << ";";
    }
  }

  void write_simple(const Stmt& stmt) {
    if (const auto* store = as<Store>(stmt)) {
      write_element(store->buffer, store->indices);
      out_ << " = " << store->value;
    } else if (const auto* reduction = as<ReduceTo>(stmt)) {
      if (reduction->sync) out_ << "sync ";
      write_element(reduction->buffer, reduction->indices);
      out_ << " " << to_string(reduction->op) << "= " << reduction->value;
    } else if (const auto* eval = as<Eval>(stmt)) {
      out_ << "eval " << eval->expr;
    } else if (const auto* alloc = as<Alloc>(stmt)) {
      out_ << "alloc " << alloc->buffer;
    } else if (const auto* free = as<Free>(stmt)) {
      out_ << "free " << free->buffer;
    } else if (const auto* mark = as<MarkVersion>(stmt)) {
      out_ << "mark_version ";
      out_.write_string(mark->tape);
      out_ << " " << mark->buffer;
    } else if (const auto* any = as<Any>(stmt)) {
      out_.write_wildcard(stmt, any->name);
    }
  }

  void write_definition(const VarDef& definition, bool is_last) {
    String name = out_.reserve_name(definition.buffer->name);
    out_ << "var ";
    out_.write_name(name);
    write_buffer_type(*definition.buffer);
    if (definition.view_of) out_ << " view " << definition.view_of;
    if (definition.pinned) out_ << " pinned";
    out_.bind(*definition.buffer, std::move(name));
    tasks_.push_back({Op::unbind});
    if (!is_last) return open_block(*definition.body);
    out_ << ";";
    push_body(*definition.body);
  }

  template <class Struct>
  void write_flags(const Struct& source, std::span<const Named<Struct, bool>> flags) {
    for (const auto& [word, member] : flags) {
      if (source.*member) out_ << " " << word;
    }
  }

  void write_loop(const For& loop) {
    String name = out_.reserve_name(loop.iterator->name);
    out_ << "for ";
    out_.write_name(name);
    out_ << " in " << loop.begin << ".." << loop.end;
    if (const auto* step = loop.step.as<IntConst>(); !step || step->value != 1) out_ << " step " << loop.step;
    if (loop.length) out_ << " length " << loop.length;
    if (loop.property.parallel != Parallel::serial) out_ << " parallel " << to_string(loop.property.parallel);
    write_flags<ForProperty>(loop.property, loop_flags);
    for (const ReductionItem& item : loop.property.reductions) {
      out_ << " reduce " << to_string(item.op) << " " << item.buffer << item.begins << ".." << item.ends
           << (item.sync_flush ? " sync" : "");
    }
    for (const Ref<Buffer>& buffer : loop.property.no_deps) out_ << " no_deps " << buffer;
    out_.bind(*loop.iterator, std::move(name));
    tasks_.push_back({Op::unbind});
    open_block(*loop.body);
  }

  void write_matmul(const MatMul& product) {
    out_ << "matmul " << to_string(product.backend);
    for (const auto& [word, member] : matmul_operands) {
      if (product.*member) out_ << " " << word << "=" << product.*member;
    }
    write_flags<MatMul>(product, matmul_flags);
    if (const auto& micro = product.micro_kernel) {
      const auto counts = to<Array<Ref<Expr>>>(std::array{micro->warps_batch, micro->warps_m, micro->warps_n});
      out_ << " micro_kernel "
           << concat(counts, {micro->warp_id_batch, micro->warp_id_m, micro->warp_id_n, micro->lane_id});
    }
    open_block(*product.equivalent);
  }

  Writer out_;
  std::vector<Task> tasks_;
};

}  // namespace

std::string to_text(const Kernel& kernel) { return Printer(Writer::Undeclared::refused).print(kernel); }

std::string to_text(const Stmt& stmt) { return Printer(Writer::Undeclared::written).print(stmt); }

std::string to_text(const Expr& expr) {
  Writer out(Writer::Undeclared::written);
  out << ref_to(expr);
  return std::move(out).take();
}

}  // namespace congru::loops
