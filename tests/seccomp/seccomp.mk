# The whole API under the system-call filter that docs/hosting.md gives.

PKGS.tests/seccomp := cmocka
FLAGS.tests/seccomp = -DFUNCTIONS='"$(FUNCTIONS)"' -DHOSTING_PAGE='"$(abspath docs/hosting.md)"'
# Sanitizers, Valgrind and emulators make system calls of their own.
$(call $(if $(SANITIZE)$(RUN),program,test_program),$(BUILD)/tests/seccomp_test,$(wildcard tests/seccomp/*.c))
