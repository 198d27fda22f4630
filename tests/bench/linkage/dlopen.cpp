// Takes the place of calls.c in a program that does not link the library: both arrive by dlopen.
#include <dlfcn.h>

#include "../frame/trial.h"
#include "../ours/calls.h"

const pool_calls *our_pool_calls() {
    void *plugin = dlopen(bench::beside_program("calls.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    bench::require(plugin != nullptr, "the plugin loads");
    void *entry = dlsym(plugin, "our_pool_calls");
    bench::require(entry != nullptr, "the plugin exports its calls");
    return reinterpret_cast<decltype(&our_pool_calls)>(entry)();
}
