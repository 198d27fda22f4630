# make man generates the man pages from the comments in the public headers.

DOXYGEN ?= doxygen
PACKAGES.man += doxygen doxygen2man
MAN_BUILT := $(BUILD)/man/man3
MAN_SHIPPED := docs/man/man3
C_HEADERS := $(filter %.h,$(HEADERS))

.PHONY: man install-man uninstall-man
man: $(BUILD)/man/done
$(BUILD)/man/done: $(C_HEADERS) $(addprefix docs/man/,Doxyfile generate definitions.awk) \
    | $(BEFORE_COMPILING)
	DOXYGEN=$(DOXYGEN) docs/man/generate $(VERSION) $(@D)
	touch $@

# A tarball ships the pages. A clone has them only where Doxygen can make them.
ifneq ($(wildcard $(MAN_SHIPPED)),)
MAN_PAGES := $(MAN_SHIPPED)
else ifeq ($(words $(shell command -v $(DOXYGEN); command -v doxygen2man)),2)
MAN_PAGES := $(MAN_BUILT)
installable: man
endif

install: install-man
install-man: installable
	$(if $(MAN_PAGES),install -D -m 644 -t '$(DESTDIR)$(mandir)/man3' $(MAN_PAGES)/*.3, \
	    @echo 'No man pages were installed: run `make deps-man` first to get them.')

uninstall: uninstall-man
uninstall-man:
	rm -f $(patsubst %,'$(DESTDIR)$(mandir)'/man3/%.3,$(FUNCTIONS) \
	    $(shell awk -f docs/man/definitions.awk -v list=1 $(C_HEADERS)) \
	    $(subst /,-,$(C_HEADERS:include/%.h=%)))
