# The scheduler's suites, which share a fixture. Two of them run it inside real event loops.

PACKAGES += libuv1-dev libglib2.0-dev
SAMPLE_PKGS += libuv glib-2.0
PKGS.tests/scheduler := cmocka
PKGS.tests/scheduler/libuv_loop_test.c := libuv
PKGS.tests/scheduler/glib_loop_test.c := glib-2.0

$(foreach source,$(wildcard tests/scheduler/*_test.c), \
    $(call test_program,$(BUILD)/$(basename $(source)),$(source) tests/scheduler/fixture.c))
