# make abi-check fails if the library could break a program built against the committed baseline.
# New functions pass. A field added to a struct with a `size` is compatible too, but is reported, so
# that somebody looks. make abi-baseline then records the present ABI.

ABI_BASELINE = pkgconfig/$(SONAME).$(firstword $(subst -, ,$(shell $(CXX) -dumpmachine))).abi
PACKAGES.ci += abigail-tools

# Handles are opaque, so only the types that the public headers define are part of the ABI.
$(BUILD)/libthrmgr.abi: $(SHARED)
	@readelf -S $< | grep -q debug_info || { echo 'The ABI is read from a build with -g.'; exit 1; }
	abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-show-locs \
	    --drop-undefined-syms --no-corpus-path --no-comp-dir-path --no-elf-needed \
	    --type-id-style hash --out-file $@ $<

.PHONY: abi-check abi-baseline
ci: abi-check
abi-check: $(BUILD)/libthrmgr.abi
	abidiff --no-default-suppression --no-added-syms $(ABI_BASELINE) $<

abi-baseline: $(BUILD)/libthrmgr.abi
	cp $< $(ABI_BASELINE)
