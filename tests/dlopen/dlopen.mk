# The library in a C host that loads it with dlopen, and the C++ runtime with it.

PKGS.tests/dlopen := cmocka
FLAGS.tests/dlopen = -DLIBRARY='"$(abspath $(SHARED))"'
NO_MEMORY_TEST := $(BUILD)/tests/no_memory_test
$(call standalone,$(NO_MEMORY_TEST),tests/dlopen/no_memory_test.c \
    $(addprefix tests/support/,gate.c suite.c system.c))
$(NO_MEMORY_TEST): | $(SHARED)
# Sanitizers and Valgrind replace the allocator, and an emulator ignores its limits.
CHECK_PROGRAMS += $(if $(SANITIZE)$(RUN),,$(NO_MEMORY_TEST))

# It needs an optimized build: otherwise the standard library's unreachable throws stay in.
.PHONY: check-imports
ci: check-imports
check-imports: $(SHARED)
	@tests/dlopen/imports_test.sh $<
