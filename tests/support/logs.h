/* Collects what the library logs. */
#ifndef TESTS_SUPPORT_LOGS_H
#define TESTS_SUPPORT_LOGS_H

#include <stdbool.h>

/* Installs a log hook, in place of any other hooks, and forgets what was logged before. */
void capture_logs(int level);
/* Removes the hook, and says whether a message held `text` ("" matches any message). */
bool captured(const char *text);

#endif
