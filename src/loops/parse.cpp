// Statements nest to any depth, so the blocks that are open lie on a stack. Each has a header, such as a `For` without
// its body, which becomes a node when the block closes.
#include <congru/loops/build.hpp>
#include <congru/loops/text.hpp>

#include "loops/parse_expr.hpp"

namespace congru::loops {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text), exprs_(lexer_, names_) {}

  Ref<Kernel> parse_kernel() {
    const Token start = lexer_.peek();
    lexer_.expect("kernel");
    const String name =
        lexer_.peek().kind == Token::Kind::word ? String(lexer_.take().text) : lexer_.expect_name();  // Even `matmul`.
    Array<Ref<>> parameters;
    lexer_.expect("(");
    while (!lexer_.accept(")")) {
      parameters.push_back(parse_parameter());
      if (!lexer_.accept(",") && !lexer_.at(")")) lexer_.fail_expecting("',' or ')'");
    }
    open_block(Assert{}, start, Ending::brace);
    while (blocks_.size() > 1 || !lexer_.at("}")) lexer_.at("}") ? close_block() : parse_statement();
    lexer_.take();
    if (lexer_.peek().kind != Token::Kind::end) lexer_.fail_expecting("the end");
    return lexer_.located(start,
                          [&] { return make<Kernel>(name, parameters, block(std::move(blocks_.back().stmts))); });
  }

 private:
  /// A statement that lacks only its body.
  using Header = std::variant<StmtSeq, VarDef, For, If, Assert, Assume, std::unique_ptr<MatMul>>;
  enum class Ending : std::uint8_t {
    brace,
    outer_brace,    // The scope of `var x: T;` is the rest of the block around it.
    one_statement,  // The `if` of an `else if`.
  };
  struct Block {
    Header header;
    Token start;
    Ending ending;
    std::size_t names_mark;
    Array<Ref<Stmt>> stmts;
  };

  template <class T>
  Ref<T> finish(const Token& start, const T& fields) {
    return lexer_.located(start, [&] { return cast<T>(make_node(node_type<T>(), &fields, [](Node& /*node*/) {})); });
  }

  /// The part of a declaration after the colon.
  template <class T>
  T parse_buffer(String name, std::optional<Access> access, DType dtype) {
    T buffer{};
    buffer.name = std::move(name);
    buffer.access = access.value_or(std::is_same_v<T, LocalBuffer> ? Access::cache : Access::inout);
    buffer.tensor = {lexer_.at("[") ? exprs_.parse_list() : Array<Ref<Expr>>(), dtype};
    if (lexer_.accept("in")) buffer.memory = lexer_.expect_one_of<Memory>(memory_words);
    return buffer;
  }

  Ref<> parse_parameter() {
    const Token start = lexer_.peek();
    const String name = lexer_.expect_name();
    lexer_.expect(":");
    const std::optional<Access> access = lexer_.accept_one_of<Access>(access_words);
    const DType dtype = lexer_.expect_type();
    Ref<> parameter = param(name, dtype);
    if (access || lexer_.at("[")) parameter = finish(start, parse_buffer<BufferParam>(name, access, dtype));
    names_.declare(name, parameter);
    return parameter;
  }

  Ref<Buffer> parse_buffer_name() {
    const Token name = lexer_.peek();
    if (name.kind != Token::Kind::word && name.kind != Token::Kind::string) lexer_.fail_expecting("a buffer");
    return names_.buffer(lexer_, lexer_.take());
  }

  void open_block(Header header, const Token& start, Ending ending) {
    if (ending == Ending::brace) lexer_.expect("{");
    blocks_.push_back({std::move(header), start, ending, names_.mark(), {}});
  }

  void add(Ref<Stmt> stmt) {
    while (blocks_.back().ending == Ending::one_statement) {
      If& chain = std::get<If>(blocks_.back().header);
      chain.otherwise = std::move(stmt);
      stmt = finish(blocks_.back().start, chain);
      blocks_.pop_back();
    }
    blocks_.back().stmts.push_back(std::move(stmt));
  }

  /// The last statement of a block ends with it. One of them may be an `if` that still has its `else` to come.
  void close_block() {
    Block closed = std::move(blocks_.back());
    blocks_.pop_back();
    names_.restore(closed.names_mark);
    if (closed.ending == Ending::brace) lexer_.take();
    std::visit([&](auto& header) { complete(header, closed); }, closed.header);
  }

  template <class T>
  void complete(T& header, Block& closed) {
    header.body = block(std::move(closed.stmts));
    add(finish(closed.start, header));
  }
  void complete(StmtSeq& header, Block& closed) {
    header.stmts = std::move(closed.stmts);
    add(finish(closed.start, header));
  }
  void complete(std::unique_ptr<MatMul>& header, Block& closed) {
    header->equivalent = block(std::move(closed.stmts));
    add(finish(closed.start, *header));
  }
  void complete(If& header, Block& closed) {
    (header.then ? header.otherwise : header.then) = block(std::move(closed.stmts));
    if (header.otherwise || !lexer_.accept("else")) return add(finish(closed.start, header));
    open_block(std::move(header), closed.start, lexer_.at("if") ? Ending::one_statement : Ending::brace);
  }

  Tag parse_tag() {
    Tag tag;
    while (lexer_.accept("@")) {
      const bool is_id = lexer_.expect_one_of<int>(std::array<std::string_view, 2>{"id", "label"}) == 0;
      lexer_.expect("(");
      is_id ? void(tag.id = lexer_.expect_string()) : tag.labels.push_back(lexer_.expect_string());
      lexer_.expect(")");
    }
    return tag;
  }

  /// Makes a statement that ends in a semicolon.
  template <class T, class... Fields>
  void add_simple(const Token& start, Fields&&... fields) {
    lexer_.expect(";");
    add(lexer_.located(start, [&] { return make<T>(std::forward<Fields>(fields)...); }));
  }

  template <class T>
  void open_conditional(const Token& start, Tag tag) {
    T header{};
    header.condition = exprs_.parse();
    header.tag = std::move(tag);
    open_block(std::move(header), start, Ending::brace);
  }

  void parse_statement() {
    Tag tag = parse_tag();
    const Token start = lexer_.peek();
    if (lexer_.accept("var")) return parse_definition(start, std::move(tag));
    if (lexer_.accept("for")) return parse_loop(start, std::move(tag));
    if (lexer_.accept("if")) return open_conditional<If>(start, std::move(tag));
    if (lexer_.accept("assert")) return open_conditional<Assert>(start, std::move(tag));
    if (lexer_.accept("assume")) return open_conditional<Assume>(start, std::move(tag));
    if (lexer_.accept("seq")) return open_block(StmtSeq{{}, {}, std::move(tag)}, start, Ending::brace);
    if (lexer_.accept("matmul")) return parse_matmul(start, std::move(tag));
    if (lexer_.accept("alloc")) return add_simple<Alloc>(start, parse_buffer_name(), tag);
    if (lexer_.accept("free")) return add_simple<Free>(start, parse_buffer_name(), tag);
    if (lexer_.accept("eval")) return add_simple<Eval>(start, exprs_.parse(), tag);
    if (lexer_.accept("mark_version")) {
      const String tape = lexer_.expect_string();
      return add_simple<MarkVersion>(start, tape, parse_buffer_name(), tag);
    }
    if (lexer_.accept("?")) {
      const Ref<Any> any = exprs_.parse_wildcard<Any>(start);
      lexer_.expect(";");
      return add(tag.id.empty() && tag.labels.empty() ? any : with_tag(*any, std::move(tag)));
    }
    if (start.kind != Token::Kind::word && start.kind != Token::Kind::string)
      lexer_.fail_expecting("a statement or '}'");
    parse_assignment(start, tag);
  }

  void parse_assignment(const Token& start, const Tag& tag) {
    const bool sync = lexer_.accept("sync");
    Ref<Buffer> buffer = parse_buffer_name();
    Array<Ref<Expr>> indices = lexer_.at("[") ? exprs_.parse_list() : Array<Ref<Expr>>();
    const std::optional<ReduceOp> op =
        sync ? lexer_.expect_one_of<ReduceOp>(reduce_words) : lexer_.accept_one_of<ReduceOp>(reduce_words);
    lexer_.expect("=");
    if (op) return add_simple<ReduceTo>(start, std::move(buffer), std::move(indices), *op, exprs_.parse(), sync, tag);
    add_simple<Store>(start, std::move(buffer), std::move(indices), exprs_.parse(), tag);
  }

  void parse_definition(const Token& start, Tag tag) {
    const String name = lexer_.expect_name();
    lexer_.expect(":");
    const std::optional<Access> access = lexer_.accept_one_of<Access>(access_words);
    const Ref<LocalBuffer> buffer = finish(start, parse_buffer<LocalBuffer>(name, access, lexer_.expect_type()));
    Ref<Buffer> view_of = lexer_.accept("view") ? parse_buffer_name() : nullptr;
    const bool pinned = lexer_.accept("pinned");
    if (!lexer_.at(";") && !lexer_.at("{")) lexer_.fail_expecting("';' or '{'");
    open_block(VarDef{{}, buffer, {}, std::move(view_of), pinned, std::move(tag)}, start,
               lexer_.accept(";") ? Ending::outer_brace : Ending::brace);
    names_.declare(name, buffer);
  }

  template <class Struct>
  bool accept_flag(Struct& target, std::span<const Named<Struct, bool>> flags) {
    return std::ranges::any_of(
        flags, [&](const auto& flag) { return lexer_.accept(flag.first) && (target.*flag.second = true); });
  }

  void parse_loop(const Token& start, Tag tag) {
    For loop{};
    const Ref<Var> iterator = loop.iterator = make<Var>(lexer_.expect_name());
    loop.tag = std::move(tag);
    lexer_.expect("in");
    loop.begin = exprs_.parse();
    lexer_.expect("..");
    loop.end = exprs_.parse();
    loop.step = lexer_.accept("step") ? exprs_.parse() : make<IntConst>(1);
    if (lexer_.accept("length")) loop.length = exprs_.parse();
    while (!lexer_.at("{")) {
      if (lexer_.accept("parallel")) {
        loop.property.parallel = lexer_.expect_one_of<Parallel>(parallel_words);
      } else if (lexer_.accept("no_deps")) {
        loop.property.no_deps.push_back(parse_buffer_name());
      } else if (lexer_.accept("reduce")) {
        loop.property.reductions.push_back(parse_reduction());
      } else if (!accept_flag<ForProperty>(loop.property, loop_flags)) {
        lexer_.fail_expecting("'{' or a property of the loop");
      }
    }
    open_block(std::move(loop), start, Ending::brace);
    names_.declare(iterator->name, iterator);
  }

  ReductionItem parse_reduction() {
    ReductionItem item;
    item.op = lexer_.expect_one_of<ReduceOp>(reduce_words);
    item.buffer = parse_buffer_name();
    item.begins = exprs_.parse_list();
    lexer_.expect("..");
    item.ends = exprs_.parse_list();
    item.sync_flush = lexer_.accept("sync");
    return item;
  }

  void parse_matmul(const Token& start, Tag tag) {
    auto product = std::make_unique<MatMul>();
    product->tag = std::move(tag);
    product->backend = lexer_.expect_one_of<MatMulBackend>(backend_words);
    while (!lexer_.at("{")) {
      if (const auto* operand =
              std::ranges::find(matmul_operands, lexer_.peek().text, &Named<MatMul, Ref<Expr>>::first);
          operand != std::end(matmul_operands)) {
        lexer_.take();
        lexer_.expect("=");
        (*product).*operand->second = exprs_.parse();
      } else if (lexer_.accept("micro_kernel")) {
        product->micro_kernel = parse_micro_kernel();
      } else if (!accept_flag<MatMul>(*product, matmul_flags)) {
        lexer_.fail_expecting("'{' or a field of the matrix product");
      }
    }
    open_block(std::move(product), start, Ending::brace);
  }

  CutlassMicroKernelProperty parse_micro_kernel() {
    const Token start = lexer_.peek();
    const Array<Ref<Expr>> list = exprs_.parse_list();
    return lexer_.located(start, [&]() -> CutlassMicroKernelProperty {
      if (list.size() != 7) throw Error("expected three counts of warps, three warp ids and a lane id");
      return {to<std::int32_t>(list[0]),
              to<std::int32_t>(list[1]),
              to<std::int32_t>(list[2]),
              list[3],
              list[4],
              list[5],
              list[6]};
    });
  }

  Lexer lexer_;
  Names names_;
  ExprParser exprs_;
  std::vector<Block> blocks_;
};

}  // namespace

Ref<Kernel> parse(std::string_view text) { return Parser(text).parse_kernel(); }

}  // namespace congru::loops
