"""The library under a sandbox's kernel, in a plug-in that is unloaded, and with its assertions."""

import json
import signal
import subprocess

import pytest
from harness import ROOT
from toolchain import COMPILE, LIBRARIES, program, sh

FORKS = """
#include <dlfcn.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <congru/congru.hpp>
#include <cstdarg>
#include <latch>
#include <thread>
using namespace congru;
struct Num : Node { int value; CONGRU_NODE("Num", value); };

// As gVisor does, this kernel keeps a registration from a forked child. It may also refuse the child a new one.
constinit std::atomic<pid_t> registered = 0;
constinit std::atomic<int> fences = 0;
constinit bool refuses = false;
extern "C" long syscall(long number, ...) noexcept {
  va_list list;
  va_start(list, number);
  long a[6];
  for (long& argument : a) argument = va_arg(list, long);
  va_end(list);
  if (number == SYS_membarrier) {
    const bool registers = static_cast<int>(a[0]) == MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED;
    if (registers && !refuses) registered = getpid();
    if (registered != getpid()) return errno = EPERM, -1;
    fences += !registers;
  }
  return reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"))(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

void use(Context& context) {
  for (int i = 0; i < 3000; ++i) {
    if (context.make<Num>(i) != context.make<Num>(i)) _exit(1);
  }
  context.collect();
}

void beside_a_reader(Context& context, FunctionRef<void()> work) {
  std::latch has_read(1), is_done(1);
  std::jthread reader([&] { use(context), has_read.count_down(), is_done.wait(); });
  use(context), has_read.wait(), work(), is_done.count_down();
}

int main(int count, char**) {
  Context context;
  int status = -1;
  beside_a_reader(context, [&] {
    if (fork() != 0) return void(wait(&status));
    refuses = count > 1, fences = 0;
    use(context);
    beside_a_reader(context, [&] { use(context); });
    _exit((fences == 0) == refuses ? 0 : 2);
  });
  return status != 0;
}
"""


def test_a_forked_child_that_is_no_longer_registered_for_fences():
    executable = program(FORKS)
    sh(executable)
    sh(executable, "and cannot register again")


def test_a_thread_may_outlive_a_plugin_that_holds_the_library():
    plugin = """#include <congru/core/ref.hpp>
        extern "C" void use() { congru::detail::free_block(congru::detail::allocate_block(16), 16); }"""
    hidden = "-Wl,--exclude-libs,ALL"  # An exported inline variable would keep it loaded.
    sh(*COMPILE, "-shared", "-fPIC", hidden, "-xc++", "-", "-xnone", *LIBRARIES, "-o", "plugin.so", input=plugin)
    main = """#include <dlfcn.h>
        #include <thread>
        int main() {
          std::jthread([] {
            void* plugin = dlopen("./plugin.so", RTLD_NOW);
            reinterpret_cast<void (*)()>(dlsym(plugin, "use"))();
            dlclose(plugin);
          }).join();
          return dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD) != nullptr;
        }"""
    sh(program(main))


def test_the_library_under_test_has_its_assertions():
    main = """#include <congru/core/ref.hpp>
        #include <thread>
        using namespace congru::detail;
        int main() { std::jthread([] { free_block(static_cast<char*>(allocate_block(64)) + 8, 64); }); }"""
    done = subprocess.run([program(main)], capture_output=True, text=True, check=False)
    assert done.returncode == -signal.SIGABRT and "slabs.cpp" in done.stderr


@pytest.mark.parametrize("name", ["release", "bench"])
def test_what_is_shipped_or_timed_has_none(name):
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    (preset,) = (preset for preset in presets if preset["name"] == name)
    assert "-DNDEBUG" in preset["cacheVariables"]["CMAKE_CXX_FLAGS_RELEASE"]
