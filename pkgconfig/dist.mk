# make dist packs the files that Git tracks, a generated configure and the man pages.

DIST := libthrmgr-$(VERSION)
PACKAGES.dist += git autoconf automake dpkg-dev $(PACKAGES.man)
PACKAGES.ci += $(PACKAGES.dist)

.PHONY: dist distcheck distclean
dist: man
	rm -rf $(BUILD)/$(DIST)
	mkdir $(BUILD)/$(DIST)
	git ls-files -z >$(BUILD)/dist-files
	xargs -0 cp --parents -t $(BUILD)/$(DIST) <$(BUILD)/dist-files
	cp -r $(MAN_BUILT) $(BUILD)/$(DIST)/$(MAN_SHIPPED)
	cd $(BUILD)/$(DIST) && autoconf && rm -r autom4te.cache
	tar -C $(BUILD) --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
	    --mtime=@$$(git log -1 --format=%ct) -czf $(BUILD)/$(DIST).tar.gz $(DIST)
	rm -r $(BUILD)/$(DIST) $(BUILD)/dist-files

# With the flags that a packager builds it with.
ci: distcheck
distcheck: dist
	$(HARDENING) tests/install/dist_test.sh $(BUILD)/$(DIST).tar.gz

distclean: clean
	rm -rf $(addprefix $(dir $(CONFIG)),config.mk config.log config.status autom4te.cache)
