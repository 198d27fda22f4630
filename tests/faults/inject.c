/* The process's allocator and pthread_create. They stand in front of libc's, so what libc and the
 * C++ runtime ask for on the library's behalf fails too. */
#include <malloc.h>
#include <stdatomic.h>

#include "faults.h"

#if UNDER_TSAN || UNDER_ASAN
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif
/* The loader allocates before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);

enum { MAX_BLOCKS = 4096 };

static _Atomic resource_t scarce;
static _Atomic long until_denial, denial_count;
static _Atomic bool stays_denied, is_tracking;
static void *_Atomic blocks[MAX_BLOCKS];
static _Atomic int slots_used;
/* What pthread_create allocates stays with the stacks that glibc caches. */
static __thread bool is_creating_thread;
/* A sanitizer allocates before a thread's own code begins, and dies if that fails. */
static __thread bool has_begun;

void deny(resource_t resource, long first, bool for_good) {
    has_begun = true;
    scarce = NOTHING;
    until_denial = first;
    stays_denied = for_good;
    scarce = resource;
}

long denials(void) { return denial_count; }

EARLY static bool is_denied(resource_t resource) {
    if (scarce != resource || !has_begun) return false;
    const long left = --until_denial;
    if (left > 0 || (left < 0 && !stays_denied)) return false;
    denial_count++;
    errno = ENOMEM;
    return true;
}

void track_blocks(void) { is_tracking = true; }

int tracked_blocks(void) {
    int count = 0;
    for (int i = 0; i < slots_used; i++) count += blocks[i] != NULL;
    return count;
}

EARLY static bool replace_block(void *old, void *fresh) {
    for (int i = 0; i < slots_used; i++) {
        void *expected = old;
        if (blocks[i] == old && atomic_compare_exchange_strong(&blocks[i], &expected, fresh)) {
            return true;
        }
    }
    return false;
}

#if UNDER_ASAN
void __lsan_ignore_object(const void *block);
static bool is_loaded;
__attribute__((constructor)) static void note_loaded(void) { is_loaded = true; }
#endif

EARLY static void *remember(void *block) {
#if UNDER_ASAN
    /* LeakSanitizer knows the loader's blocks by the caller of malloc, which this file hides. */
    if (!is_loaded) __lsan_ignore_object(block);
#endif
    if (block == NULL || !is_tracking || is_creating_thread) return block;
    while (!replace_block(NULL, block)) {
        if (++slots_used > MAX_BLOCKS) abort();
    }
    return block;
}

EARLY void *malloc(size_t size) {
    return is_denied(ALLOCATIONS) ? NULL : remember(REAL(malloc)(size));
}

EARLY void *calloc(size_t nmemb, size_t size) {
    return is_denied(ALLOCATIONS) ? NULL : remember(REAL(calloc)(nmemb, size));
}

EARLY void *aligned_alloc(size_t alignment, size_t size) {
    return is_denied(ALLOCATIONS) ? NULL : remember(REAL(memalign)(alignment, size));
}

EARLY void *realloc(void *ptr, size_t size) {
    if (is_denied(ALLOCATIONS)) return NULL;
    if (ptr != NULL) replace_block(ptr, NULL);
    void *moved = REAL(realloc)(ptr, size);
    remember(moved != NULL || size == 0 ? moved : ptr);
    return moved;
}

EARLY void free(void *ptr) {
    if (ptr != NULL) replace_block(ptr, NULL);
    REAL(free)(ptr);
}

typedef struct launch {
    void *(*routine)(void *);
    void *arg;
} launch_t;

static void *begin_thread(void *arg) {
    const launch_t launch = *(launch_t *)arg;
    REAL(free)(arg);
    has_begun = true;
    return launch.routine(launch.arg);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    launch_t *launch = is_denied(THREADS) ? NULL : REAL(malloc)(sizeof *launch);
    if (launch == NULL) return EAGAIN;
    *launch = (launch_t){start_routine, arg};
    is_creating_thread = true;
    __typeof__(pthread_create) *create = hidden_definition("pthread_create");
    const int error = create(newthread, attr, begin_thread, launch);
    if (error != 0) REAL(free)(launch);
    is_creating_thread = false;
    return error;
}
