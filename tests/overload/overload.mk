$(patsubst %.c,$(BUILD)/%,$(wildcard tests/overload/*_test.c)): $(call objects,tests/overload/ways_in.c)
