# hooks.c is meant for clamd's source tree. Here it is compiled against the stand-ins in tests/clamd/,
# in clamd's dialect of C, and tested with them.

FLAGS.docs/examples/clamd := -std=gnu90 -Wdeclaration-after-statement -Itests/clamd
FLAGS.tests/clamd := -Idocs/examples/clamd
PKGS.tests/clamd := cmocka
$(call test_program,$(BUILD)/tests/clamd/clamd_test,tests/clamd/clamd_test.c docs/examples/clamd/hooks.c)
ci: check-clamd
