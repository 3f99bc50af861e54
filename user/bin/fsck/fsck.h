/*
 * fsck checks and repairs a UFS1 volume. It trusts the inodes and directories, and derives all else:
 *
 *   superblock.c  finds a superblock to believe
 *   inodes.c      pass 1: which inodes are in use, and which fragments they own
 *   names.c       pass 2: the entries of every directory
 *   rename.c      and then the directory, if any, that was being renamed
 *   tree.c        pass 3: everything must be reachable from the root, with the right link count
 *   orphans.c     and a name for what has none
 *   groups.c      pass 4: the maps and counts
 *
 * Every write reaches the medium before the next begins, and they follow the kernel's own ordering rules.
 * So a power cut during fsck leaves nothing worse than a power cut at any other time.
 */
#pragma once

#include "kern/lib/base.h"
#include "user/bin/fsck/inode_state.h"
#include "user/lib/device.h"
#include "user/lib/ufs.h"

enum status { STATUS_CLEAN = 0, STATUS_REPAIRED = 1, STATUS_ERRORS_LEFT = 4, STATUS_CANNOT_CHECK = 8 };

/* report.c: what is said, and who decides. */

enum mode { MODE_ASK, MODE_PREEN, MODE_NO, MODE_YES };

enum severity {
	ROUTINE, /* a crash can cause it although writes are ordered; repaired without a question */
	SERIOUS,
};

extern enum mode mode; /* one answer "no" makes it MODE_NO, since later repairs build on earlier ones */
extern uint32_t problems;

/* Reports a problem, and returns whether to apply `remedy`. With -p, a serious one ends the program. */
bool problem(enum severity severity, const char *remedy, const char *pattern, ...) PRINTF_LIKE(3);
NORETURN void give_up(enum status status, const char *pattern, ...) PRINTF_LIKE(2);

/* An entry's name with control characters made visible. The next call overwrites it. */
const char *printable_name(const struct ufs_entry *entry);

/* Like calloc, but gives up on failure. */
void *allocate(size_t count, size_t size);

/* superblock.c: the superblock, and the writes that make it dirty. */

extern struct device device;
extern struct ufs_superblock *const super;

/* Loads the primary superblock or else a spare. Returns what is wrong with the primary, or NULL. */
const char *superblock_load(void);

/* Writes the superblock, with the clean flag after all else. */
void superblock_store(bool clean);
void mark_dirty(void);

/* Marks the volume dirty, writes, and waits for the medium. */
void write_through(uint64_t offset, const void *buffer, uint32_t length);

/* tables.c: what fsck remembers, a bit per fragment and three bytes per inode in use. */

struct directory {
	uint32_t inode;
	uint32_t parent;  /* the directory that has a name for it, or 0 */
	uint32_t dot_dot; /* what its ".." says, or 0 */
	uint32_t visit;   /* see connect_directory() */
};

extern uint8_t *used_fragments;       /* metadata included */
extern struct directory *directories; /* in order of inode; those of size 0 are left out */
extern uint32_t directory_count;

void tables_reset(void);
uint8_t *map_create(void);
bool map_any(const uint8_t *map, uint32_t address, uint32_t count);
void map_set(uint8_t *map, uint32_t address, uint32_t count, bool value);

/* Returns the address of `count` fragments in one block, or 0 if there is no such room. */
uint32_t fragments_allocate(uint32_t count);

struct inode_state *state_of(uint32_t number);
enum ufs_type type_of(uint32_t number);
void count_link(uint32_t number);

/* The first inode after `number` that is in use or troubled, or 0. */
uint32_t next_inode(uint32_t number);

/* These two return NULL, or a pointer that lasts until the next directory_remember(). */
struct directory *directory_remember(uint32_t number);
struct directory *directory_find(uint32_t number);
void directory_forget(uint32_t number);

struct ufs_inode inode_read(uint32_t number);
void inode_write(uint32_t number, const struct ufs_inode *inode);

/* directory.c: reading and changing directories. */

union chunk {
	uint8_t bytes[UFS_CHUNK];
	uint32_t alignment;
};

/* The address of a directory's block, or 0 for a hole or a bad address. */
uint32_t directory_block(const struct ufs_inode *inode, uint32_t index);

/* The size in whole chunks, up to the first hole. */
uint32_t directory_sound_size(const struct ufs_inode *inode);

/* Reads the chunk at `offset`, which is below the sound size. Returns its position on the device. */
uint64_t chunk_read(const struct ufs_inode *inode, uint32_t offset, union chunk *chunk);

/* The entry after `entry` (the first, for NULL); NULL at the chunk's end or at a bad length. */
struct ufs_entry *chunk_next(union chunk *chunk, const struct ufs_entry *entry);

/* These return the inode that has the name, or 0. A lookup searches the first `size` bytes. */
uint32_t chunk_lookup(union chunk *chunk, const char *name);
uint32_t directory_lookup(uint32_t number, uint32_t size, const char *name);

bool entry_is_dots(const struct ufs_entry *entry);
void chunk_clear(union chunk *chunk);

/* These three return false for lack of room. An addition searches from *offset on, and advances it. */
bool chunk_add(union chunk *chunk, const char *name, uint32_t inode);
bool directory_add(uint32_t number, uint32_t *offset, const char *name, uint32_t inode);
bool directory_create(uint32_t number, uint32_t parent, int permissions);

/* Removes this name that `parent` has for the directory `child`; for NULL, all of them. */
void directory_remove(uint32_t parent, uint32_t child, const char *name);

/* Gives a name that was marked UFS_LEAVING its type back. */
void directory_unmark(uint32_t parent, const char *name);

/* A directory's "..", or 0 if it has none. */
uint32_t directory_dot_dot(uint32_t number);
void directory_set_dot_dot(uint32_t number, uint32_t parent);

/* The passes. */

void check_inodes(void);
void inode_delete(uint32_t number);

/* Returns false if there is no root directory. */
bool check_root(void);
void check_names(void);

/* Pass 2 leaves alone a valid entry that the first of these claims, and calls the second when it ends. */
bool rename_claims(uint32_t parent, const struct ufs_entry *entry);
void rename_settle(void);

/* Names an orphan. Returns the directory that has the name; or 0, if the answer was no or there is no room.
 */
uint32_t reconnect(uint32_t number);
extern uint32_t orphans_left; /* for lack of room */

void check_tree(void);
void check_groups(void);
