# The C++ header's tests. They are headers, so that one program for each standard can include them.

FLAGS.tests/cpp/cpp17_test.cpp := -std=c++17
