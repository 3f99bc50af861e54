/* The scalar types of the system-call interface, and its fixed limits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t ssize_t;
typedef int32_t pid_t;
typedef uint32_t uid_t;
typedef uint32_t gid_t;
typedef uint32_t mode_t;
typedef uint32_t dev_t; /* major << 8 | minor */
typedef int64_t off_t;
typedef int64_t time_t;

#define makedev(major, minor) ((dev_t)((major) << 8 | (minor)))
#define major(device) ((unsigned)(device) >> 8 & 0xfff)
#define minor(device) (0xff & (unsigned)(device))

#define NAME_MAX 255   /* bytes in a file's name, without a NUL */
#define PATH_MAX 4096  /* bytes in a path, with its NUL */
#define OPEN_MAX 1024  /* descriptors in a process */
#define NGROUPS_MAX 64 /* supplementary groups */
#define PIPE_BUF 4096  /* a write to a pipe of up to this size is not split */
#define SYMLOOP_MAX 40 /* symbolic links followed in one path */
#define ARG_MAX 163840 /* bytes of arguments and environment, with a pointer for each string */
