// The facts are from ONNX Runtime's core/optimizer, the kernels that alias an input to an output, and
// python/tools/quantization. A row may say too much, which only costs a merge.
#include "formats/onnx/runtime_table.hpp"

#include <initializer_list>
#include <string>

namespace congru::formats::onnx {
namespace {

constexpr Positions every{~0U};

constexpr Positions at(std::initializer_list<unsigned> positions) {
  Positions result;
  for (const unsigned position : positions) result.bits |= 1U << position;
  return result;
}

/// Operators are listed by name, with a blank between them.
struct OperandRow {
  Positions RuntimeFacts::* role;
  Positions positions;
  std::string_view operators;
};

constexpr auto written = &RuntimeFacts::written;
constexpr auto own_name = &RuntimeFacts::own_name;
constexpr auto shape = &RuntimeFacts::shape;

constexpr OperandRow operand_rows[] = {
    // The running statistics, when it is training.
    {written, at({3, 4}), "BatchNormalization BatchNormInternal"},
    {written, every,
     "AdamOptimizer AdamWOptimizer LambOptimizer SGDOptimizer SGDOptimizerV2 InPlaceAccumulator InPlaceAccumulatorV2 "
     "InplaceClipGradNorm ZeroGradient"},

    // A layer becomes MatMulNBits only if nothing else reads its codes, scales and zero points.
    {own_name, every, "DequantizeLinear QuantizeLinear"},
    // Quantisers give a bias the scale of its layer. The Add that follows a layer is treated as one.
    {own_name, at({2}), "Conv ConvTranspose Gemm BatchNormalization InstanceNormalization LayerNormalization"},
    // The quantiser transposes them in place.
    {own_name, at({1, 2}), "LSTM"},

    {shape, at({0}), "ConstantOfShape BlackmanWindow HammingWindow HannWindow NonZero Unique If"},
    {shape, at({1}),
     "Reshape Expand Squeeze Unsqueeze Split SplitToSequence SequenceAt TopK Upsample Compress CenterCropPad "
     "AffineGrid "
     "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare"},
    {shape, at({2}), "MaxUnpool"},
    {shape, at({0, 1}), "OneHot MelWeightMatrix Loop"},
    {shape, at({1, 2}), "Tile Col2Im DFT"},
    {shape, at({1, 3}), "Pad STFT"},
    {shape, at({0, 1, 2}), "Range"},
    {shape, at({1, 2, 3}), "Resize"},
    {shape, at({2, 3, 4}), "NonMaxSuppression"},
    {shape, at({1, 2, 3, 4}), "Slice"},
};

/// Two lists of operators.
struct FusionRow {
  std::string_view first;
  std::string_view second;
};

/// The anchors of a family of fusions, and the other operators in its patterns. Each pattern needs its inner values to
/// have no other reader.
constexpr FusionRow fusion_rows[] = {
    {"Conv ConvTranspose ConvInteger MaxPool AveragePool",
     "Pad BatchNormalization Add Sum Mul Relu Clip LeakyRelu Sigmoid Tanh HardSigmoid HardSwish GlobalMaxPool "
     "GlobalAveragePool Concat Resize Upsample Transpose DynamicQuantizeLinear"},
    {"MatMul Gemm MatMulInteger",
     "Add Sum Mul Div Transpose Reshape BatchNormalization DynamicQuantizeLinear Relu LeakyRelu Sigmoid Tanh Elu Selu "
     "Softplus Softsign HardSigmoid ThresholdedRelu"},
    {"ReduceMean LayerNormalization RMSNormalization", "Add Sub Mul Div Pow Sqrt Reciprocal Gather"},
    {"Erf Tanh Sigmoid Gelu", "Add Mul Div Pow"},
    {"Softmax", "MatMul Add Sub Mul Div Where Transpose Reshape Split Concat Unsqueeze Squeeze Slice Gather Shape"},
    {"Reshape", "Concat Unsqueeze Squeeze Gather Slice Shape Mul Div"},
    {"Gather Slice", "Concat Range"},
    {"Where", "Not"},
    {"Transpose", "Add Sub Mul Div Relu Sigmoid Tanh Neg Abs Clip Concat Pad Softmax ReduceMean ReduceSum ReduceMax"},
};

/// Producers and their readers.
constexpr FusionRow early_rows[] = {
    {"Conv", "BatchNormalization Add Mul"},
    {"MatMul", "BatchNormalization Reshape Transpose"},
    {"Gemm", "Sum Transpose"},
    {"Transpose", "Gemm"},
    {"Pad", "Conv MaxPool AveragePool"},
    {"Div", "Mul"},
    {"Relu", "Clip"},
    {"Relu Clip", "QuantizeLinear"},
    {"LabelEncoder", "LabelEncoder"},
};

constexpr std::string_view vanishing = "Identity Dropout Cast";
constexpr std::string_view views = "Reshape Squeeze Unsqueeze Flatten";

bool lists(std::string_view operators, std::string_view name) {
  return name.find(' ') == std::string_view::npos &&
         (' ' + std::string(operators) + ' ').find(' ' + std::string(name) + ' ') != std::string::npos;
}

template <class Rows>
Fusions rows_that_list(const Rows& rows, std::string_view FusionRow::* column, std::string_view name) {
  Fusions found = 0;
  for (std::size_t i = 0; i < std::size(rows); ++i) found |= lists(rows[i].*column, name) ? 1U << i : 0;
  return found;
}

}  // namespace

void RuntimeFacts::absorb(const RuntimeFacts& inner) {
  if (inner.own_name.bits != 0 || inner.anchors != 0 || inner.is_opaque) own_name = every;
  anchors |= inner.anchors;
  members |= inner.members;
  early_first |= inner.early_first;
  early_second |= inner.early_second;
  holds_vanishing |= inner.holds_vanishing;
  is_opaque |= inner.is_opaque;
}

RuntimeFacts runtime_facts(std::string_view domain, std::string_view name) {
  RuntimeFacts facts;
  for (const OperandRow& row : operand_rows) {
    if (lists(row.operators, name)) facts.*row.role = row.positions;
  }
  const bool is_standard = domain == "ai.onnx" || domain == "ai.onnx.ml";
  facts.is_opaque = !is_standard || lists("DequantizeLinear QuantizeLinear", name);
  facts.may_vanish = facts.holds_vanishing = is_standard && lists(vanishing, name);
  facts.is_view = facts.may_vanish || lists(views, name);
  facts.anchors = rows_that_list(fusion_rows, &FusionRow::first, name);
  facts.members = facts.may_vanish ? ~0U : facts.anchors | rows_that_list(fusion_rows, &FusionRow::second, name);
  facts.early_first = rows_that_list(early_rows, &FusionRow::first, name);
  facts.early_second = rows_that_list(early_rows, &FusionRow::second, name);
  return facts;
}

}  // namespace congru::formats::onnx
