/* The records that getdents64 returns. */
#pragma once

#include "abi/types.h"

struct dirent {
	uint64_t d_ino;
	off_t d_off;       /* where the next record is */
	uint16_t d_reclen; /* a multiple of 8; the record ends soon after the name's NUL */
	uint8_t d_type;    /* the top four bits of the file's mode */
	char d_name[NAME_MAX + 1];
};
