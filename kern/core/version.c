/*
 * What the boot line says about this kernel. The commit is not compiled in, so committing rebuilds nothing.
 */
#include "kern/core/version.h"

const char *version_commit = "";
