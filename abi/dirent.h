/* The records that getdents64 returns. */
#pragma once

#include "abi/types.h"

/* A type is the top four bits of the file's mode. */
#define DT_UNKNOWN 0
#define DT_FIFO 1
#define DT_CHR 2
#define DT_DIR 4
#define DT_BLK 6
#define DT_REG 8
#define DT_LNK 10
#define DT_SOCK 12

struct dirent {
	uint64_t d_ino;
	off_t d_off;       /* where the next record is */
	uint16_t d_reclen; /* a multiple of 8; the record ends soon after the name's NUL */
	uint8_t d_type;
	char d_name[NAME_MAX + 1];
};
