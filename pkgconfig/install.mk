# make install and make uninstall. The man pages add themselves, in docs/man/man.mk.

prefix ?= /usr/local
exec_prefix ?= $(prefix)
libdir ?= $(exec_prefix)/lib
includedir ?= $(prefix)/include
datarootdir ?= $(prefix)/share
mandir ?= $(datarootdir)/man

# The files under libdir that are filled in from a template of the same name in this folder.
PACKAGE_FILES := pkgconfig/thrmgr.pc cmake/thrmgr/thrmgr-config.cmake \
    cmake/thrmgr/thrmgr-config-version.cmake
FILL_IN = sed $(foreach name,prefix libdir includedir VERSION MAJOR SONAME, \
    -e 's|@$(name)@|$(subst |,\|,$(subst &,\&,$($(name))))|g')

.PHONY: installable install uninstall
installable: all
install: installable
	install -D -m 755 -t '$(DESTDIR)$(libdir)' $(SHARED).$(VERSION)
	install -m 644 -t '$(DESTDIR)$(libdir)' $(STATIC)
	ln -sf libthrmgr.so.$(VERSION) '$(DESTDIR)$(libdir)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(libdir)/libthrmgr.so'
	for header in $(HEADERS:include/%=%); do \
	    install -D -m 644 include/$$header '$(DESTDIR)$(includedir)'/$$header || exit; done
	for file in $(PACKAGE_FILES); do $(FILL_IN) pkgconfig/$${file##*/}.in | \
	    install -D -m 644 /dev/stdin '$(DESTDIR)$(libdir)'/$$file || exit; done

uninstall:
	rm -f $(addprefix '$(DESTDIR)$(libdir)'/,libthrmgr.so.$(VERSION) $(SONAME) libthrmgr.so libthrmgr.a)
	rm -f $(addprefix '$(DESTDIR)$(libdir)'/,$(PACKAGE_FILES))
	rm -f $(addprefix '$(DESTDIR)$(includedir)'/,$(HEADERS:include/%=%))
	for folder in '$(DESTDIR)$(includedir)/thrmgr' '$(DESTDIR)$(libdir)/cmake/thrmgr'; do \
	    [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done
