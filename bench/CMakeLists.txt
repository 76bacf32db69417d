set(CONGRU_TVM_FFI_DIR "" CACHE PATH "The tvm_ffi folder of PyPI's apache-tvm-ffi")
set(CONGRU_LLVM_DIR /usr/lib/llvm-19 CACHE PATH "The prefix of LLVM and MLIR 19")

# Its sources are NAME.cpp, or those in the folder NAME.
function(congru_benchmark name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}.cpp ${name}/*.cpp)
  add_executable(bench_${name} ${sources})
  set_target_properties(bench_${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(bench_${name} SYSTEM PRIVATE ${CONGRU_TVM_FFI_DIR}/include ${CONGRU_LLVM_DIR}/include)
  target_link_directories(bench_${name} PRIVATE ${CONGRU_TVM_FFI_DIR}/lib ${CONGRU_LLVM_DIR}/lib)
  target_link_libraries(bench_${name} PRIVATE congru::congru ${ARGN})
endfunction()

congru_benchmark(containers tvm_ffi LLVMSupport LLVMDemangle tinfo z)
congru_benchmark(terms tvm_ffi)
congru_benchmark(interning MLIRIR MLIRSupport LLVMSupport LLVMDemangle tinfo z)
congru_benchmark(tensors)
congru_benchmark(loops congru::loops)
congru_benchmark(growth)
