/* The benchmark's calls into the pool, made from C. They sit in one table so that the same object
 * serves linked, static and as a dlopen'ed plugin. Each int result is 0 or an errno value. */
#pragma once

#include <stdint.h>

#include "../load/spec.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One pool at a time per process. */
struct pool_calls {
    int (*open)(const struct pool_spec *spec);
    int (*submit)(uintptr_t first, uint64_t count, enum lanes lanes);
    int (*read_stats)(int report_fd);
    int (*close)(void);
};

const struct pool_calls *our_pool_calls(void);

#ifdef __cplusplus
}
#endif
