# `make scale [ARGS='pattern*']`: the library at sizes too slow for `make check`. It needs 2 GiB.

SCALE := $(BUILD)/tests/scale/scale
PKGS.tests/scale := cmocka
$(call program,$(SCALE),$(wildcard tests/scale/*.c tests/support/*.c) tests/stress/footprint.c)

.PHONY: scale
ci: scale
scale: export TEST_TIMEOUT ?= 300
scale: $(SCALE)
	$(RUN) $< $(if $(ARGS),'$(ARGS)')
