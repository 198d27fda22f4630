// Tells how a run came to fail: one line on standard output, and its last steps on standard error.
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "model/checker/inside.hpp"

namespace model {

namespace {

struct Note {
    int thread;
    const char *what;
    const void *object;
    Bits value;
    const void *code;
};

std::array<Note, 2048> notes;
std::size_t note_count = 0;

const Note &note_at(std::size_t index) { return notes[index % notes.size()]; }

// addr2line gives each address on a line, and then the places that it was inlined from.
void print_notes() {
    std::size_t next = note_count - std::min(note_count, notes.size());
    std::string command = "addr2line -a -i -s -e /proc/" + std::to_string(getpid()) + "/exe";
    std::array<char, 256> line{};
    for (std::size_t index = next; index < note_count; ++index) {
        (void)std::snprintf(line.data(), line.size(), " %p",
                            static_cast<const char *>(note_at(index).code) - 1);
        command += line.data();
    }
    FILE *places = next < note_count ? popen(command.c_str(), "r") : nullptr;
    while (places != nullptr && std::fgets(line.data(), line.size(), places) != nullptr) {
        line[std::strcspn(line.data(), " \n")] = '\0';
        if (std::strncmp(line.data(), "0x", 2) == 0) {
            const Note &each = note_at(next++);
            (void)std::fprintf(stderr, "\nthread %2d %s %#" PRIx64 " [%p]", each.thread, each.what,
                               each.value, each.object);
        } else if (std::strstr(line.data(), "primitives.hpp") == nullptr) {
            (void)std::fprintf(stderr, " %s", line.data());
        }
    }
    (void)std::fputc('\n', stderr);
}

} // namespace

void note(const char *what, const void *object, Bits value, const void *code) {
    notes[note_count++ % notes.size()] = {this_thread(), what, object, value, code};
}

void forget_notes() { note_count = 0; }

void fail(const char *format, ...) {
    const std::uint64_t run = std::exchange(current_run, 0);
    if (mutated(0)) print_notes();
    std::printf("%s, run %" PRIu64 ": ", scenario_of(run).name, run);
    va_list arguments;
    va_start(arguments, format);
    std::vprintf(format, arguments);
    va_end(arguments);
    std::puts("");
    (void)std::fflush(stdout);
    std::_Exit(1);
}

} // namespace model
