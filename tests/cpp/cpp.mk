# The C++ header's tests. They are headers, so that one program for each standard can include them.

PKGS.tests/cpp := cmocka
FLAGS.tests/cpp/cpp17_test.cpp := -std=c++17

$(foreach source,$(wildcard tests/cpp/*_test.cpp), \
    $(call test_program,$(BUILD)/$(basename $(source)),$(source)))
