# Fault injection: `make check-faults`. A file in scenarios/ joins it by being there.

PKGS.tests/faults := cmocka
PKGS.tests/faults/scenarios := cmocka
# Valgrind replaces the allocator that the suite supplies, and an emulator ignores its limits.
$(call $(if $(RUN),program,test_program),$(BUILD)/tests/faults_test,tests/stress/footprint.c \
    $(wildcard tests/faults/*.c tests/faults/scenarios/*.c))
