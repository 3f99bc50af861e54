/*
 * Searching and editing directories.
 *
 * A directory is an unsorted list of entries, cut into chunks of one sector so that every change reaches the
 * disk whole or not at all. An entry's length leads to the next, and may be more than its name needs. That
 * slack is the only kind of free space: a removed entry is swallowed by the one before it, and a new one is
 * cut from the slack of another.
 *
 * A chunk is checked once, the first time it is used after being read. The loops here trust it after that.
 */
#include "kern/ufs/directory.h"

#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#ifdef SOLVED_DIRHASH
#include "kern/fs/namecache.h"
#include "kern/ufs/index.h"
#endif

COUNTER(scans, "dir.scans", "searches of a directory for a name");
COUNTER(entries_scanned, "dir.entries_scanned", "entries that those searches looked at");
COUNTER(chunks_added, "dir.chunks_added", "times a directory had to grow");

static struct ufs_entry *first_entry(const struct chunk *chunk)
{
	return (void *)((char *)page_data(chunk->page) + chunk->offset % PAGE_SIZE);
}

/* Returns null after the last entry of a chunk. */
static struct ufs_entry *next_entry(const struct ufs_entry *entry)
{
	uintptr_t next = (uintptr_t)entry + entry->length;

	return next % UFS_CHUNK == 0 ? NULL : (struct ufs_entry *)next;
}

static uint32_t offset_of(const struct chunk *chunk, const struct ufs_entry *entry)
{
	return chunk->offset + (uintptr_t)entry % UFS_CHUNK;
}

/* Skips the entries that start before `offset`, which need not be the start of one any more. */
static struct ufs_entry *entry_from(const struct chunk *chunk, uint32_t offset)
{
	struct ufs_entry *entry = first_entry(chunk);

	while (entry && offset_of(chunk, entry) < offset)
		entry = next_entry(entry);
	return entry;
}

/* Names in one directory often start alike, so they are compared from the end. */
static bool has_name(const struct ufs_entry *entry, struct name name)
{
	if (entry->name_length != name.length || entry->inode == 0)
		return false;
	while (name.length > 0 && entry->name[name.length - 1] == name.text[name.length - 1])
		name.length--;
	return name.length == 0;
}

static uint32_t bytes_used(const struct ufs_entry *entry)
{
	return entry->inode != 0 ? ufs_entry_size(entry->name_length) : 0;
}

static int check_chunk(const struct chunk *chunk)
{
	struct volume *volume = volume_of(&chunk->dir->vnode);

	for (const struct ufs_entry *entry = first_entry(chunk); entry; entry = next_entry(entry)) {
		const char *problem = ufs_check_entry(&volume->super, entry, offset_of(chunk, entry));

		if (!problem && entry->inode != 0 &&
		    (memchr(entry->name, '/', entry->name_length) ||
		     memchr(entry->name, 0, entry->name_length)))
			problem = "directory entry has a bad name";
		if (problem)
			return ufs_damaged(volume, "inode", chunk->dir->vnode.number, problem);
	}
	return 0;
}

/* Gets the chunk that holds `offset`. */
static int get_chunk(struct inode *dir, uint32_t offset, struct chunk *chunk)
{
	unsigned bit = 1u << offset % PAGE_SIZE / UFS_CHUNK;

	chunk->dir = dir;
	chunk->offset = ROUND_DOWN(offset, UFS_CHUNK);

	int error = cache_get(&dir->vnode.object, offset / PAGE_SIZE, &chunk->page);

	if (error || chunk->page->checked & bit)
		return error;
	error = check_chunk(chunk);
	if (error)
		ufs_release_chunk(chunk);
	else
		chunk->page->checked |= bit;
	return error;
}

/* Looks for a name from offset `from` to the end of the chunk that `to` ends in. Keeps the chunk if found. */
static int scan(struct inode *dir, struct name name, uint32_t from, uint32_t to, struct chunk *chunk,
                struct ufs_entry **found)
{
	for (uint32_t offset = from; offset < to; offset = ROUND_DOWN(offset, UFS_CHUNK) + UFS_CHUNK) {
		int error = get_chunk(dir, offset, chunk);

		if (error)
			return error;
		for (struct ufs_entry *entry = entry_from(chunk, offset); entry; entry = next_entry(entry)) {
			entries_scanned++;
			if (has_name(entry, name)) {
				*found = entry;
				return 0;
			}
		}
		ufs_release_chunk(chunk);
	}
	return -ENOENT;
}

#ifdef SOLVED_NAMECACHE
KNOB(remember_offset, "dir.remember_offset", 1, 0, 1, "start a search where the last one stopped");
COUNTER(offset_hits, "dir.offset_hits", "names found at or after the remembered offset");

#ifdef SOLVED_DIRHASH
KNOB(use_index, "dir.hash", 1, 0, 1, "give each large directory a hash table in memory");

/* Not while the offset or the name cache is switched off, so that each can be measured alone. */
static bool suits_index(const struct inode *dir)
{
	return dir->vnode.size > INDEX_THRESHOLD && use_index && remember_offset && namecache_is_enabled();
}

/* A directory that cannot be read, or for whose index there is no memory, does without. */
static void build_index(struct inode *dir)
{
	index_create(dir);
	for (uint32_t offset = 0; dir->index && offset < dir->vnode.size; offset += UFS_CHUNK) {
		struct chunk chunk;

		if (get_chunk(dir, offset, &chunk) != 0) {
			index_drop(dir);
			return;
		}
		for (const struct ufs_entry *entry = first_entry(&chunk); entry; entry = next_entry(entry))
			if (entry->inode != 0)
				index_add(dir, (struct name){ entry->name, entry->name_length }, offset);
		ufs_release_chunk(&chunk);
	}
}

static int search_by_index(struct inode *dir, struct name name, struct chunk *chunk, struct ufs_entry **found)
{
	struct probe probe = index_probe(dir, name);
	int error = -ENOENT;

	scans++;
	for (uint32_t offset; error == -ENOENT && index_next(&probe, &offset);)
		error = scan(dir, name, offset, MIN(offset + UFS_CHUNK, dir->vnode.size), chunk, found);
	return error;
}
#endif

/*
 * Programs like ls ask for names in the order of the directory, which is quadratic if every search starts at
 * the beginning. The offset is only a hint: if the name is not after it, the search wraps round.
 */
static int search(struct inode *dir, struct name name, struct chunk *chunk, struct ufs_entry **found)
{
#ifdef SOLVED_DIRHASH
	if (dir->index && suits_index(dir))
		return search_by_index(dir, name, chunk, found);
#endif
	uint32_t size = dir->vnode.size, start = remember_offset ? MIN(dir->last_found, size) : 0;
	int error = scan(dir, name, start, size, chunk, found);

	scans++;
	if (error == -ENOENT)
		error = scan(dir, name, 0, start, chunk, found);
	else if (!error && start > 0)
		offset_hits++;
	if (!error)
		dir->last_found = offset_of(chunk, *found);
#ifdef SOLVED_DIRHASH
	/* An index costs a pass over the directory, so it is built only after a search that made one in vain.
	 */
	if (error == -ENOENT && suits_index(dir))
		build_index(dir);
#endif
	return error;
}
#else
static int search(struct inode *dir, struct name name, struct chunk *chunk, struct ufs_entry **found)
{
	scans++;
	return scan(dir, name, 0, dir->vnode.size, chunk, found);
}
#endif

int ufs_lookup(struct vnode *dir, struct name name, uint32_t *number)
{
	struct chunk chunk;
	struct ufs_entry *entry;
	int error = search(inode_of(dir), name, &chunk, &entry);

	if (error)
		return error;
	*number = entry->inode;
	ufs_release_chunk(&chunk);
	return 0;
}

int ufs_find_name(struct inode *dir, struct name name, struct chunk *chunk)
{
	struct ufs_entry *entry;

	return search(dir, name, chunk, &entry);
}

static int list_entries(struct inode *dir, off_t *position, entry_receiver *receive, void *context)
{
	while (*position >= 0 && *position < dir->vnode.size) {
		struct chunk chunk;
		int error = get_chunk(dir, *position, &chunk);

		if (error)
			return error;

		const struct ufs_entry *entry = entry_from(&chunk, *position);

		for (; entry; entry = next_entry(entry)) {
			struct name name = { entry->name, entry->name_length };
			uint32_t next = offset_of(&chunk, entry) + entry->length;

			if (entry->inode != 0 && !receive(context, name, entry->inode, entry->type, next))
				break;
			*position = next;
		}
		ufs_release_chunk(&chunk);
		if (entry)
			break;
		*position = chunk.offset + UFS_CHUNK;
	}
	return 0;
}

int ufs_list(struct vnode *dir, off_t *position, entry_receiver *receive, void *context)
{
	vnode_mark_accessed(dir);
	return list_entries(inode_of(dir), position, receive, context);
}

static bool accept_only_dots(void *context, struct name name, uint32_t number, unsigned type, off_t next)
{
	(void)context, (void)number, (void)type, (void)next;
	return name.length <= 2 && memcmp(name.text, "..", name.length) == 0;
}

int ufs_check_empty(struct inode *dir)
{
	off_t position = 0;
	int error = list_entries(dir, &position, accept_only_dots, NULL);

	return !error && position < dir->vnode.size ? -ENOTEMPTY : error;
}

/* Adds a chunk of zeros for the caller to fill, and to mark as changed. */
static int add_chunk(struct inode *dir, struct chunk *chunk)
{
	*chunk = (struct chunk){ .dir = dir, .offset = dir->vnode.size };
	if (chunk->offset >= UFS_LARGEST_DIRECTORY)
		return -ENOSPC;

	int error = cache_get(&dir->vnode.object, chunk->offset / PAGE_SIZE, &chunk->page);

	if (!error && (error = ufs_grow(dir, chunk->offset + UFS_CHUNK)))
		ufs_release_chunk(chunk);
	return error;
}

/* A chunk must not change while the disk is taking it, or half an entry could be written. */
static struct ufs_entry *begin_change(const struct chunk *chunk)
{
	cache_wait_for_page(chunk->page);
	cache_mark_dirty(chunk->page, chunk->offset % PAGE_SIZE, UFS_CHUNK);
	return first_entry(chunk);
}

int ufs_start_directory(struct inode *dir, uint32_t parent)
{
	struct chunk chunk;
	int error = add_chunk(dir, &chunk);

	if (error)
		return error;
	ufs_fill_first_chunk(begin_change(&chunk), dir->vnode.number, parent);
	ufs_release_chunk(&chunk);
	return 0;
}

/* Until the new size is on the medium, a name in the new chunk would not count. So none may go there. */
static int grow_directory(struct inode *dir, struct chunk *chunk)
{
	struct volume *volume = volume_of(&dir->vnode);
	struct page *inode_page;
	int error = ufs_get_inode_page(volume, dir->vnode.number, &inode_page);

	if (error)
		return error;
	if (!(error = add_chunk(dir, chunk))) {
		chunks_added++;
		begin_change(chunk)->length = UFS_CHUNK;
		if (ufs_commit(dir) != 0) {
			ufs_release_chunk(chunk);
			error = ufs_stop(volume, "cannot write a directory");
		}
	}
	page_release(inode_page);
	return error;
}

/* Returns the first entry, from this one on, with enough slack for the name; or null. */
static struct ufs_entry *find_slack(struct ufs_entry *entry, struct name name)
{
	while (entry && entry->length - bytes_used(entry) < ufs_entry_size(name.length))
		entry = next_entry(entry);
	return entry;
}

int ufs_find_room(struct inode *dir, struct name name, struct chunk *chunk)
{
	int error;

	if (dir->vnode.links == 0)
		return -ENOENT;
	for (; dir->first_room < dir->vnode.size; dir->first_room += UFS_CHUNK) {
		if ((error = get_chunk(dir, dir->first_room, chunk)) || find_slack(first_entry(chunk), name))
			return error;
		ufs_release_chunk(chunk);
	}

	return grow_directory(dir, chunk);
}

void ufs_add_entry(const struct chunk *chunk, struct name name, const struct vnode *file)
{
	struct ufs_entry *donor = find_slack(begin_change(chunk), name);
	uint32_t used = bytes_used(donor), slack = donor->length - used;
	struct ufs_entry *entry = (void *)((char *)donor + used);

	donor->length = used;
	entry->length = slack;
	ufs_fill_entry(entry, file->number, file->mode >> UFS_TYPE_SHIFT, name.text, name.length);
#ifdef SOLVED_DIRHASH
	index_add(chunk->dir, name, chunk->offset);
#endif
	vnode_mark_modified(&chunk->dir->vnode);
}

void ufs_redirect_entry(const struct chunk *chunk, struct name name, const struct vnode *file)
{
	struct ufs_entry *entry = begin_change(chunk);

	while (!has_name(entry, name))
		entry = next_entry(entry);
	entry->inode = file->number;
	entry->type = file->mode >> UFS_TYPE_SHIFT;
	vnode_mark_dirty(&chunk->dir->vnode);
}

void ufs_mark_leaving(const struct chunk *chunk, struct name name)
{
	struct ufs_entry *entry = begin_change(chunk);

	while (!has_name(entry, name))
		entry = next_entry(entry);
	entry->type = UFS_LEAVING;
}

void ufs_remove_entry(const struct chunk *chunk, struct name name)
{
	struct ufs_entry *entry = begin_change(chunk), *previous = NULL;

	for (; !has_name(entry, name); entry = next_entry(entry))
		previous = entry;
	entry->inode = 0;
	if (previous)
		previous->length += entry->length;
	chunk->dir->first_room = MIN(chunk->dir->first_room, chunk->offset);
	vnode_mark_modified(&chunk->dir->vnode);
}
