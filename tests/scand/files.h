/* The scratch folder that a test works in, with its signatures and the files to scan. */
#ifndef TESTS_SCAND_FILES_H
#define TESTS_SCAND_FILES_H

#include "support/support.h"

/* A file that holds INFECTED anywhere gets the verdict FOUND. */
#define INFECTED "marker-of-the-scand-tests"
#define FOUND "Test.Marker.UNOFFICIAL FOUND"
#define CLEAN "nothing to see here"

/* Makes a new folder the current one, with a database in db/ and an empty tree/. */
void enter_scratch(void);
void remove_scratch(void);

/* Like every string that the helpers of this folder return, it lasts until remove_scratch(). */
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);
char *read_to_end(int fd); /* closes it, and shows each null byte as | */
char *read_file(const char *path);
int count_of(const char *haystack, const char *needle);

void write_file(const char *path, const char *content);

/* Adds db/NAME.ndb in one step, which finds `marker` as Test.NAME. */
void add_signature(const char *name, const char *marker);

/* Fills tree/ with distinct files of about 2 KiB, 100 to a folder. Each `infect_every`th is
 * infected. */
void plant_tree(int files, int infect_every);

/* A gate for scans: while a file is held, by a lease, whoever opens it blocks. */
int hold_file(const char *path);
bool is_wanted(int held);
void release_file(int held);

#endif
