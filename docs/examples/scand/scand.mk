# scand is part of `make examples` where libclamav is installed. Its tests are in tests/scand/.

SCAND := $(BUILD)/examples/scand
PKGS.docs/examples/scand := libclamav
FLAGS.docs/examples/scand := -D_GNU_SOURCE
PACKAGES.lint += libclamav-dev

$(call program,$(SCAND),$(wildcard docs/examples/scand/*.c))
examples: $(if $(shell $(PKG_CONFIG) --exists libclamav 2>/dev/null && echo found),$(SCAND))
