/* Another name for <sys/vfs.h>. */
#pragma once

#include <sys/vfs.h>
