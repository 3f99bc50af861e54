/* Stands in for arch/x86/layout.h. A driver needs only the size of a page. */
#pragma once

#include "kern/lib/base.h"

#define PAGE_SIZE 4096u
