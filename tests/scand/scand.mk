# The tests of docs/examples/scand/. They need ClamAV, so they are part of `ci` and not of `check`.
#
#   make deps-scand check-scand      every suite; check-scand-NAME runs NAME_test.c alone
#   make bench-scand [ARGS='reload*'] [ROUNDS=3]

# Installing clamav-daemon would start clamd, and freshclam with it. So clamd and clamdtop are only
# unpacked, and what they link with is installed. Nothing in this list has a service.
PACKAGES.scand := libclamav-dev clamdscan libncurses6 libsystemd0 tmux zip bzip2 xz-utils gcab
PACKAGES.ci += $(PACKAGES.scand)
CLAMD_ROOT ?= $(BUILD)/clamav-daemon
$(CLAMD_ROOT):
	.ci/unpack-packages "$$(dpkg --print-architecture)" $@ clamav-daemon

SCAND_SUITES := $(patsubst tests/scand/%_test.c,%,$(wildcard tests/scand/*_test.c))
SCAND_ENV = SCAND='$(abspath $(BUILD)/examples/scand)' \
    PATH='$(abspath $(CLAMD_ROOT))/usr/sbin:$(abspath $(CLAMD_ROOT))/usr/bin':"$$PATH"
PKGS.tests/scand := cmocka
$(foreach name,bench $(SCAND_SUITES:=_test),$(call program,$(BUILD)/tests/scand/$(name), \
    $(addprefix tests/scand/,$(name).c daemon.c files.c) $(wildcard tests/support/*.c)))

.PHONY: check-scand $(SCAND_SUITES:%=check-scand-%) sanitize-scand bench-scand
ci: check-scand sanitize-scand
check-scand: $(SCAND_SUITES:%=check-scand-%)
check-scand-clients: | $(CLAMD_ROOT)
$(SCAND_SUITES:%=check-scand-%): check-scand-%: $(BUILD)/tests/scand/%_test $(BUILD)/examples/scand
	$(SCAND_ENV) $< $(if $(ARGS),'$(ARGS)')

sanitize-scand: | $(CLAMD_ROOT) $(BEFORE_COMPILING)
	$(MAKE) SANITIZE=address BUILD=$(BUILD)/address CLAMD_ROOT=$(CLAMD_ROOT) check-scand

bench-scand: $(BUILD)/tests/scand/bench $(BUILD)/examples/scand | $(CLAMD_ROOT)
	$(SCAND_ENV) TEST_TIMEOUT=600 $< $(if $(ARGS),'$(ARGS)')
