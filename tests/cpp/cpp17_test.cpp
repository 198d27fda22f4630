#include "callbacks.hpp"
#include "futures.hpp"
#include "jobs.hpp"
#include "requests.hpp"

static_assert(__cplusplus == 201703L);

int main(int argc, char **argv) { return suite_main(argc, argv); }
