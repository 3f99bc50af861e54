/* Reading directories. */
#pragma once

#include "abi/dirent.h"
#include <sys/types.h>

typedef struct directory_stream DIR;

DIR *opendir(const char *path);
DIR *fdopendir(int fd);
struct dirent *readdir(DIR *directory);
void rewinddir(DIR *directory);
int dirfd(DIR *directory);
int closedir(DIR *directory);

ssize_t getdents64(int fd, void *buffer, size_t size);
