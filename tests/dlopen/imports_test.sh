#!/bin/sh
# Usage: imports_test.sh LIBRARY
# Fails if the library imports anything that throws, catches, or has glibc allocate thread-local
# storage. Each can end a host that is out of memory. __cxa_begin_catch alone is allowed, since
# Clang calls it on the way to std::terminate.
set -eu

imports=$(nm --dynamic --undefined-only --demangle "$1")
if echo "$imports" | grep -E -e 'operator (new|delete)|std::__throw_|basic_string|_exception' \
    -e '__cxa_((re)?throw|end_catch|get_globals|thread_atexit)|__tls_get_addr'; then
    echo "$1 must not import these; see thrmgr/sys/memory.hpp" >&2
    exit 1
fi
