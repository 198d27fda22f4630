#include <thrmgr/base.h>

const char *thrmgr_version() { return THRMGR_VERSION; }
