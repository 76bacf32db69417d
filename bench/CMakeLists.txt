set(CONGRU_TVM_FFI_DIR "" CACHE PATH "The tvm_ffi folder of PyPI's apache-tvm-ffi")
set(CONGRU_LLVM_DIR /usr/lib/llvm-19 CACHE PATH "The prefix of LLVM and MLIR 19")

function(congru_benchmark name)
  add_executable(bench_${name} ${name}.cpp)
  target_include_directories(bench_${name} SYSTEM PRIVATE ${CONGRU_TVM_FFI_DIR}/include ${CONGRU_LLVM_DIR}/include)
  target_link_directories(bench_${name} PRIVATE ${CONGRU_TVM_FFI_DIR}/lib ${CONGRU_LLVM_DIR}/lib)
  target_link_libraries(bench_${name} PRIVATE congru::congru ${ARGN})
endfunction()

congru_benchmark(containers tvm_ffi LLVMSupport LLVMDemangle tinfo z)
congru_benchmark(structure tvm_ffi)
congru_benchmark(interning MLIRIR MLIRSupport LLVMSupport LLVMDemangle tinfo z)
congru_benchmark(growth)
