// Python with AddressSanitizer's runtime linked in. Preloading the runtime instead would reach every program that a
// test starts, and clash with the copy in the command.
#include <Python.h>

#include <cstdlib>

/// The interpreter and its packages do not free everything at exit.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

int main(int count, char** arguments) {
  setenv("PYTHONMALLOC", "malloc", 1);  // Python's own pools would hide a freed object.
  return Py_BytesMain(count, arguments);
}
