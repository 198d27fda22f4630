// One trial of our pool, in a program that is linked some other way than the benchmark. It reads
// the request from standard input.
#include <unistd.h>

#include "../ours/ours.h"
#include "request.h"

int main() {
    bench::Request request;
    bench::require(read(STDIN_FILENO, &request, sizeof request) == sizeof request,
                   "the benchmark sends a request");
    bench::finish_trial(bench::drive(request.load, bench::make_ours, request.scale));
}
