/*
 * The table starts small and grows, and only its used part is ever visited, so fork and exit pay for what is
 * open. Two levels of bits lead to the lowest free descriptor, however many are taken.
 */
#include "kern/fs/descriptor.h"
#include "kern/compat/compat.h"

#include "kern/fs/vnode.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"

#define DEFAULT_UMASK 022

struct files *files_create(struct vnode *directory)
{
	struct files *files = heap_alloc(sizeof *files);

	if (files) {
		files->directory = vnode_hold(directory);
		files->umask = DEFAULT_UMASK;
		files->table = files->small_table;
		files->capacity = ARRAY_SIZE(files->small_table);
		files->count = files->in_use[0] = files->full_words = 0;
	}
	return files;
}

static void free_table(struct files *files)
{
	if (files->table != files->small_table)
		heap_free(files->table);
}

static RARELY_CALLED int grow(struct files *files, unsigned needed)
{
	unsigned capacity = MIN(needed * 2, OPEN_MAX);
	struct file **table = heap_alloc(capacity * sizeof *table);

	if (!table)
		return -ENOMEM;
	memcpy(table, files->table, files->count * sizeof *table);
	if (files->table == files->small_table)
		memset(&files->in_use[1], 0, sizeof files->in_use - sizeof *files->in_use);
	free_table(files);
	files->table = table;
	files->capacity = capacity;
	return 0;
}

static int make_room(struct files *files, unsigned needed)
{
	return needed <= files->capacity ? 0 : grow(files, needed);
}

struct files *files_copy(const struct files *files)
{
	struct files *copy = files_create(files->directory);

	if (!copy)
		return NULL;
	if (make_room(copy, files->count) < 0) {
		files_destroy(copy);
		return NULL;
	}
	copy->umask = files->umask;
	copy->count = files->count;
	copy->full_words = files->full_words;
	for (unsigned word = 0; word * BITS_PER_WORD < files->count; word++) {
		copy->in_use[word] = files->in_use[word];
		copy->close_on_exec[word] = files->close_on_exec[word];
	}
	for (unsigned fd = 0; fd < files->count; fd++) {
		struct file *file = copy->table[fd] = files->table[fd];

		if (file)
			file->references++;
	}
	return copy;
}

static inline void close_file(const struct files *files, struct file *file)
{
	if (files == current->files)
		compat_descriptor_closing(file);
	file_release(file);
}

void files_destroy(struct files *files)
{
	for (unsigned fd = 0; fd < files->count; fd++)
		if (files->table[fd])
			close_file(files, files->table[fd]);
	vnode_release(files->directory);
	free_table(files);
	heap_free(files);
}

void files_close_on_exec(struct files *files)
{
	for (unsigned fd = 0; fd < files->count; fd++)
		if (files->table[fd] && descriptor_closes_on_exec(fd))
			descriptor_close(fd);
}

_Static_assert(OPEN_MAX == BITS_PER_WORD * BITS_PER_WORD, "full_words has a bit for each word");

/* Returns OPEN_MAX if all are taken from `least` on. That must be below files->count. */
static unsigned lowest_free(const struct files *files, unsigned least)
{
	unsigned word = least / BITS_PER_WORD;
	uint32_t free = ~files->in_use[word] >> least % BITS_PER_WORD;

	if (free)
		return least + __builtin_ctz(free);

	uint32_t later_words = ~files->full_words & ~1u << word;

	if (!later_words)
		return OPEN_MAX;
	word = __builtin_ctz(later_words);
	return word * BITS_PER_WORD + __builtin_ctz(~files->in_use[word]);
}

int descriptor_find_free(int least)
{
	struct files *files = current->files;
	unsigned fd = (unsigned)least < files->count ? lowest_free(files, least) : (unsigned)least;

	if (fd >= OPEN_MAX)
		return -EMFILE;
	return make_room(files, fd + 1) < 0 ? -ENOMEM : (int)fd;
}

void descriptor_install(int fd, struct file *file, bool close_on_exec)
{
	struct files *files = current->files;
	unsigned word = (unsigned)fd / BITS_PER_WORD;

	while (files->count <= (unsigned)fd)
		files->table[files->count++] = NULL;
	files->table[fd] = file;
	files->in_use[word] |= 1u << (unsigned)fd % BITS_PER_WORD;
	if (files->in_use[word] == UINT32_MAX)
		files->full_words |= 1u << word;
	descriptor_set_close_on_exec(fd, close_on_exec);
}

int descriptor_close(int fd)
{
	struct files *files = current->files;
	struct file *file = descriptor_file(fd);

	if (!file)
		return -EBADF;
	files->table[fd] = NULL;
	files->in_use[(unsigned)fd / BITS_PER_WORD] &= ~(1u << (unsigned)fd % BITS_PER_WORD);
	files->full_words &= ~(1u << (unsigned)fd / BITS_PER_WORD);
	while (files->count > 0 && !files->table[files->count - 1])
		files->count--;
	close_file(files, file);
	return 0;
}

int descriptor_replace(int fd, struct file *file)
{
	if ((unsigned)fd >= OPEN_MAX)
		return -EBADF;
	if (make_room(current->files, fd + 1) < 0)
		return -ENOMEM;
	file->references++;
	descriptor_close(fd);
	descriptor_install(fd, file, false);
	return 0;
}

bool descriptor_closes_on_exec(int fd)
{
	return current->files->close_on_exec[fd / BITS_PER_WORD] >> fd % BITS_PER_WORD & 1;
}

void descriptor_set_close_on_exec(int fd, bool close)
{
	uint32_t *word = &current->files->close_on_exec[(unsigned)fd / BITS_PER_WORD];
	uint32_t bit = 1u << (unsigned)fd % BITS_PER_WORD;

	*word = close ? *word | bit : *word & ~bit;
}
