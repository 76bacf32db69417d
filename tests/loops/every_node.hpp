#pragma once

#include <string_view>

namespace test {

/// A kernel that has every node, with every field set, exactly as it is printed.
inline constexpr std::string_view every_node =
    R"loops(kernel every(n: i64, "odd name\n": f32, a: input f32[n, 2] in gpu_global, "for": output i32[n], flag: inout bool) {
  @id("first") @label("x") @label("y") var t: f32[4] in cpu_heap pinned {
    alloc t;
    var v: bypass f32[2, 2] view t {
      v[0, 1] = select(flag && !(n < 1) || n <= 2, -0.0, inf) * nan - nan(0xfff8000000000001) / -inf;
    }
    mark_version "tape" t;
    sync t[1] max= load_at_version(f32, "tape", 1) + load(f16, a[0, 0]);
    free t;
  }
  for i in 1..n step 2 length n - 1 parallel cuda_thread_x unroll vectorize prefer_libs reduce + "for"[0]..[n] sync no_deps a {
    if i > 2 == (i >= 3) {
      "for"[i] += floor_div(i, 2) + ceil_div(i, 3) * (trunc_div(i, 4) - (i % 5 - rem(i, -9223372036854775808)));
    } else if i != 7 {
      eval effect(i32, "sync(%)", min(i, max(n, 1)));
    } else {
      ?rest;
    }
  }
  assert true {
    assume false {
      eval sqrt(exp(ln(sigmoid(sin(cos(tan(tanh(square(abs(floor(ceil("odd name\n")))))))))))) + cast(f64, ?x) + intrinsic(f32, "pi");
    }
  }
  matmul cutlass a=a[0, 0] b=a[0, 1] c=a[1, 0] alpha=1.0 beta=1e+100 m=1 k=2 n=3 lda=4 ldb=5 ldc=6 stride_a=7 stride_b=8 stride_c=9 batch_size=10 a_row_major b_row_major c_row_major micro_kernel [1, 2, 4, 0, n, 1, 2] {
    seq {
      flag ||= true;
    }
  }
}
)loops";

}  // namespace test
