# The stress test. A file in features/ joins it by being there.
#
#   make stress [ARGS='--seconds=1200 --jobs=1e9']   ARGS=--help lists the options
#   make stress-ci                                   plain and under TSan, on two CPUs and on one

STRESS := $(BUILD)/tests/stress/stress
PKGS.tests/stress := cmocka
PKGS.tests/stress/features := cmocka
$(call program,$(STRESS),$(wildcard tests/stress/*.c tests/stress/features/*.c tests/support/*.c))

.PHONY: stress stress-ci
stress: $(STRESS)
	$(RUN) $< $(ARGS)

ci: stress-ci
stress-ci: $(STRESS)
	$(MAKE) stress ARGS='--seconds=15 --cpus=2'
	$(MAKE) stress ARGS='--seconds=15 --cpus=1'
	$(MAKE) stress ARGS='--seconds=15 --cpus=2' SANITIZE=thread BUILD=$(BUILD)/thread
	$(MAKE) stress ARGS='--seconds=15 --cpus=1' SANITIZE=thread BUILD=$(BUILD)/thread
