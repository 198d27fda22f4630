# Tests of the library as it is installed.

PACKAGES.ci += cmake meson python3 man-db $(PACKAGES.man)
INSTALL_TEST_ENV = BUILD='$(BUILD)' VERSION=$(VERSION) FUNCTIONS='$(FUNCTIONS)' \
    CC='$(CC)' CXX='$(CXX)' LDFLAGS='$(LDFLAGS)' WERROR='$(WERROR)' CXX_RUNTIME='$(CXX_RUNTIME)'

$(call test_program,$(BUILD)/tests/install/short_structs_test,tests/install/short_structs_test.c)

.PHONY: check-install check-consumers
# A sanitizer's runtime cannot be linked statically or loaded by a plain program.
check: $(if $(SANITIZE),,check-install)
check-install: installable
	@$(INSTALL_TEST_ENV) tests/install/install_test.sh

ci: check-consumers
check-consumers: installable
	@$(INSTALL_TEST_ENV) tests/install/consumers_test.sh
