/* What the process holds at one moment. */
#ifndef TESTS_STRESS_FOOTPRINT_H
#define TESTS_STRESS_FOOTPRINT_H

typedef struct footprint {
    long heap;                    /* bytes allocated and not freed */
    long resident, address_space; /* bytes */
    long threads, descriptors, mappings;
} footprint_t;

footprint_t footprint(void);

#endif
