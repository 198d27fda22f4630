# The demo, the test of its program, and the check of the manual's code samples.

SCAN := $(BUILD)/examples/scan
ARGS.docs/examples/scan.c := include thrmgr_submit

.PHONY: demo check-scan check-samples

# On a machine with no compiler, the demo first installs one. DIR reaches the shell through the
# environment, so that it may hold any character.
demo: export DIR ?= /usr/include
demo: SIGNATURES ?= pthread_cond_wait sem_timedwait
demo:
	@command -v $(firstword $(CXX)) >/dev/null || .ci/install-packages g++
	@$(MAKE) --no-print-directory $(SCAN)
	$(SCAN) "$$DIR" $(SIGNATURES)

check: check-scan
check-scan: $(SCAN)
	tests/examples/scan_test.sh $<

# SAMPLE_PKGS names the pkg-config packages that samples use besides this library.
ci: run-examples check-samples
check-samples: $(SHARED)
	BUILD=$(BUILD) SAMPLE_FLAGS='$(call pkg_config,--cflags --libs,$(SAMPLE_PKGS))' \
	    tests/examples/samples_test.sh $(wildcard README.md docs/*.md)
