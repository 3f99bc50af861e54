/*
 * workload IMAGE MODEL: several tasks do random operations on the volume in IMAGE, each in a directory of its
 * own, and repeat those that succeed in the host's directory MODEL. Whatever they read must be the same in
 * both. Settings come from the environment; see main().
 */
#include "kern/lib/format.h"
#include "kern/lib/string.h"
#include "kern/ufs/ufs.h"
#include "kern/vm/stack.h"
#include "tests/host/storage/machine.h"

#define WORKERS 3
#define DIRECTORY_NAMES 3
#define NAMES 20
#define DIRECT_BLOCKS 12
#define USER_ID 100

struct worker {
	struct cred cred; /* its task points here */
	char name[4];
	struct vnode *file; /* the open one, or null */
	int descriptor;     /* the same in the model */
	char *buffer, *expected;
};

/* A name, which may or may not exist, in a directory that does. */
struct place {
	char path[2 * NAME_MAX];
	struct name name;
	struct vnode *dir, *vnode; /* referenced, or null */
};

static struct mount *mount;
static struct worker workers[WORKERS];
static uint32_t operations_left, workers_left = WORKERS;
static uint32_t successes, refusals[ERRNO_MAX], triple_writes;
static bool damaged; /* then the model says nothing, and all that matters is to survive */

#define agree(condition) assert((condition) || damaged)

static struct worker *self(void)
{
	return container_of(current->cred, struct worker, cred);
}

/* Says whether an operation worked, having checked that it had some reason if not. */
static bool worked(int result)
{
	if (result >= 0) {
		successes++;
		return true;
	}
	refusals[-result]++;
	agree(result == -ENOSPC ||
	      (faults.injected && (result == -EIO || result == -ENOMEM || result == -EROFS)));
	return false;
}

/* After an error has stopped the volume, an operation may be half done in memory. */
static void check_for_stop(void)
{
	if (mount->flags & MS_RDONLY)
		damaged = true;
}

static int look_up(struct vnode *dir, struct name name, struct vnode **found)
{
	uint32_t number;

	*found = NULL;
	vnode_lock(dir);

	int error = dir->ops->lookup(dir, name, &number);

	if (!error)
		error = vnode_get(mount, number, found);
	vnode_unlock(dir);
	return error;
}

static void leave(struct place *place)
{
	if (place->vnode)
		vnode_release(place->vnode);
	if (place->dir)
		vnode_release(place->dir);
	place->dir = place->vnode = NULL;
}

/* Goes from place->vnode, a directory, to a name in it. */
static bool step(struct place *place, const char *text, size_t length)
{
	char *end = place->path + strlen(place->path), ignored;

	*end++ = '/';
	memcpy(end, text, length);
	end[length] = 0;
	place->name = (struct name){ end, length };
	if (place->dir)
		vnode_release(place->dir);
	place->dir = place->vnode;

	int error = look_up(place->dir, place->name, &place->vnode);

	if (error && error != -ENOENT)
		return worked(error);
	check_for_stop();
	agree(!error == (access(place->path, 0) == 0 || readlink(place->path, &ignored, 1) > 0));
	return true;
}

/* The first few names are short, and are the ones that paths go through. The last is as long as can be. */
static bool choose_place(struct place *place, uint32_t names)
{
	char text[NAME_MAX];

	*place = (struct place){ .path = ".", .vnode = vnode_hold(mount->root) };

	bool found = step(place, self()->name, strlen(self()->name)) && place->vnode;

	for (int left = random_below(3); found && left >= 0 && place->vnode && S_ISDIR(place->vnode->mode);
	     left--) {
		uint32_t choice = random_below(left > 0 ? DIRECTORY_NAMES : names);

		memset(text, 'a' + choice, sizeof(text));
		found = step(place, text, choice < DIRECTORY_NAMES ? 1 : (choice + 1) * NAME_MAX / NAMES);
	}
	/* In a damaged tree, a name may lead back to its own directory. */
	if (!found || place->dir == mount->root || place->dir == place->vnode)
		leave(place);
	return place->dir != NULL;
}

/* Locks or unlocks each once. No other worker has these, so the order does not matter. */
static void for_each_vnode(void (*action)(struct vnode *), const struct place *a, const struct place *b)
{
	struct vnode *all[] = { a->dir, a->vnode, b->dir, b->vnode };

	for (unsigned i = 0; i < ARRAY_SIZE(all); i++) {
		unsigned first = 0;

		while (all[first] != all[i])
			first++;
		if (all[i] && first == i)
			action(all[i]);
	}
}

static bool create(struct place *place, const struct new_file *file)
{
	vnode_lock(place->dir);

	int error = place->dir->ops->create(place->dir, place->name, file, &place->vnode);

	vnode_unlock(place->dir);
	return worked(error);
}

static void close_file(void)
{
	struct vnode *file = self()->file;

	self()->file = NULL;
	if (file) {
		vnode_release(file);
		close(self()->descriptor);
	}
}

static void open_file(struct place *place)
{
	if (!place->vnode && !create(place, &(struct new_file){ .mode = S_IFREG | 0644 }))
		return;
	if (!S_ISREG(place->vnode->mode))
		return;
	close_file();
	self()->file = vnode_hold(place->vnode);
	self()->descriptor = open64(place->path, O_RDWR | O_CREAT, 0644);
}

static void make_directory(struct place *place)
{
	if (!place->vnode && create(place, &(struct new_file){ .mode = S_IFDIR | 0755 }))
		agree(mkdir(place->path, 0755) == 0);
}

static void make_or_read_link(struct place *place)
{
	static const uint32_t lengths[] = { 1, 59, 60, 61, 1500, PATH_MAX - 1 };
	char *target = self()->buffer, *expected = self()->expected;
	struct vnode *vnode = place->vnode;

	if (!vnode) {
		struct name name = { target, lengths[random_below(ARRAY_SIZE(lengths))] };

		memset(target, 'A' + random_below(26), name.length);
		target[name.length] = 0;
		if (create(place, &(struct new_file){ .mode = S_IFLNK | 0777, .target = name }))
			agree(symlink(target, place->path) == 0);
	} else if (S_ISLNK(vnode->mode) && worked(vnode->ops->read_link(vnode, target))) {
		agree(readlink(place->path, expected, PATH_MAX) == vnode->size);
		agree(memcmp(target, expected, vnode->size) == 0);
	}
}

static void remove_name(struct place *place)
{
	if (!place->vnode)
		return;
	for_each_vnode(vnode_lock, place, place);

	int error = place->dir->ops->remove(place->dir, place->name, place->vnode);

	for_each_vnode(vnode_unlock, place, place);
	if (error == -ENOTEMPTY || worked(error))
		agree((remove(place->path) == 0) == !error);
}

static bool contains(const struct place *outer, const struct place *inner)
{
	size_t length = strlen(outer->path);

	return strncmp(outer->path, inner->path, length) == 0 && inner->path[length] == '/';
}

static void rename_or_link(struct place *old)
{
	struct place new;

	if (!old->vnode || !choose_place(&new, random_below(2) ? NAMES : DIRECTORY_NAMES))
		return;

	struct rename request = { old->dir, new.dir, old->name, new.name, old->vnode, new.vnode };
	bool directory = S_ISDIR(old->vnode->mode);

	for_each_vnode(vnode_lock, old, &new);
	if (!new.vnode && !directory && random_below(3) == 0) {
		if (worked(new.dir->ops->link(new.dir, new.name, old->vnode)))
			agree(link(old->path, new.path) == 0);
	} else if (old->vnode != new.vnode && !contains(old, &new) && !contains(&new, old) &&
	           (!new.vnode || S_ISDIR(new.vnode->mode) == directory)) {
		int error = new.dir->ops->rename(&request);

		if (error == -ENOTEMPTY || worked(error))
			agree((rename(old->path, new.path) == 0) == !error);
	}
	for_each_vnode(vnode_unlock, old, &new);
	leave(&new);
}

static off_t triple_start(void)
{
	off_t fan_out = mount->block_size / sizeof(uint32_t);

	return (DIRECT_BLOCKS + fan_out + fan_out * fan_out) * mount->block_size;
}

/* Mostly the end of the file or a small offset; otherwise close to where the block map changes shape. */
static off_t choose_offset(const struct vnode *file)
{
	off_t block = mount->block_size, near = (off_t)random_below(4 * block) - 2 * block;

	switch (random_below(40)) {
	case 0:
		return triple_start() + near;
	case 1:
		return (DIRECT_BLOCKS + block / (off_t)sizeof(uint32_t) * (1 + random_below(2))) * block +
		       near;
	case 2 ... 4:
		return DIRECT_BLOCKS * block + near;
	case 5 ... 9:
		return random_below(16) * PAGE_SIZE;
	case 10 ... 16:
		return MAX(file->size + near, 0);
	case 17 ... 28:
		return file->size;
	default:
		return random_below(1u << random_below(18));
	}
}

/* A failure may leave the size in between, but only if the disk or the memory let it down. */
static void check_size(const struct vnode *file)
{
	check_for_stop();
	if (lseek64(self()->descriptor, 0, SEEK_END) != file->size) {
		agree(faults.injected > 0);
		ftruncate64(self()->descriptor, file->size);
	}
}

static void write_file(struct vnode *file)
{
	uint32_t count = 1 + random_below(1u << (8 + random_below(10))), pattern = random_below(UINT32_MAX);
	uint32_t valid = random_below(30) ? count : random_below(count);
	char *source = self()->buffer + USER_BUFFER_SIZE - valid;
	off_t offset = choose_offset(file);

	/* The low two bits of every byte say which worker wrote it. */
	for (uint32_t i = 0; i < valid; i += 16)
		memset(source + i, (pattern += 0x3b) << 2 | (self() - workers + 1), MIN(valid - i, 16));

	int result = file->ops->write(file, source, count, offset);

	if ((result != -EFAULT || valid == count) && worked(result)) {
		assert(result > 0 && (uint32_t)result <= valid);
		pwrite64(self()->descriptor, source, result, offset);
		triple_writes += offset + result > triple_start();
	}
	check_size(file);
}

static void truncate_file(struct vnode *file)
{
	off_t size = random_below(4) ? choose_offset(file) : 0;

	if (worked(file->ops->truncate(file, size)))
		ftruncate64(self()->descriptor, size);
	check_size(file);
}

static void read_file(struct vnode *file)
{
	uint32_t count = random_below(USER_BUFFER_SIZE / 2);
	off_t offset = choose_offset(file) - count / 2;

	offset = MAX(offset, 0);
	/* Or nearly every read would find its pages in the cache. */
	for (bool cold = random_below(2); cold && cache_reclaimable > 0;)
		page_unused(cache_reclaim());

	int result = file->ops->read(file, self()->buffer, count, offset);
	int expected = pread64(self()->descriptor, self()->expected, count, offset);

	check_for_stop();
	if (worked(result)) {
		agree(result == expected || (result < expected && faults.injected));
		agree(memcmp(self()->buffer, self()->expected, result) == 0);
	}
}

static void sync_file(struct vnode *file)
{
	worked(file->ops->fsync(file));
}

/* Like a page fault: takes a page of any worker's file, without its lock, and keeps it for a while. */
static void touch_page(void)
{
	struct vnode *file = workers[random_below(WORKERS)].file;
	struct page *page;

	if (!file)
		return;
	vnode_hold(file);
	if (worked(cache_read(&file->object, choose_offset(file) >> PAGE_SHIFT,
	                      1 + random_below(PROGRAM_PAGES), &page))) {
		yield();
		page_release(page);
	}
	vnode_release(file);
}

static void operate(void)
{
	static void (*const on_names[])(struct place *) = {
		open_file,   open_file,   open_file,      open_file,      make_directory,
		remove_name, remove_name, rename_or_link, rename_or_link, make_or_read_link,
	};
	static void (*const on_files[])(struct vnode *) = {
		write_file, write_file, write_file,    write_file,
		read_file,  read_file,  truncate_file, sync_file,
	};
	struct vnode *file = self()->file;
	struct place place;

	if (random_below(8) == 0) {
		touch_page();
	} else if (file && random_below(5) < 2) {
		vnode_lock(file);
		on_files[random_below(ARRAY_SIZE(on_files))](file);
		vnode_unlock(file);
	} else {
		void (*action)(struct place *) = on_names[random_below(ARRAY_SIZE(on_names))];

		if (choose_place(&place,
		                 action == make_directory || !random_below(8) ? DIRECTORY_NAMES : NAMES))
			action(&place);
		leave(&place);
	}
}

static void work(void)
{
	while (operations_left > 0) {
		operations_left--;
		operate();
	}
	close_file();
	workers_left--;
	for (;;)
		yield();
}

static uint32_t setting(const char *name, uint32_t otherwise)
{
	return getenv(name) ? (uint32_t)atoi(getenv(name)) : otherwise;
}

static void start_worker(struct worker *worker)
{
	struct place place = { .path = ".", .vnode = vnode_hold(mount->root) };

	snprintf(worker->name, sizeof(worker->name), "w%c", (char)('0' + (worker - workers)));
	worker->buffer = user_buffer_create();
	worker->expected = user_buffer_create();
	worker->cred.uid = setting("UNPRIVILEGED", 0) ? USER_ID : ROOT_UID;
	if (step(&place, worker->name, strlen(worker->name)))
		make_directory(&place);
	leave(&place);
}

static void run_workers(void)
{
	struct statfs status;

	for (unsigned i = 0; i < WORKERS; i++)
		start_worker(&workers[i]);
	for (unsigned i = 0; i < WORKERS; i++)
		kernel_task_start(workers[i].name, work)->cred = &workers[i].cred;
	operations_left = setting("OPERATIONS", 1000);
	faults = (struct faults){ .read_rate = setting("READ_FAULTS", 0),
		                  .write_rate = setting("WRITE_FAULTS", 0),
		                  .memory_rate = setting("MEMORY_FAULTS", 0),
		                  .power_cut_rate = setting("POWER_CUTS", 0) };
	while (workers_left > 0)
		yield();
	faults.read_rate = faults.write_rate = faults.memory_rate = 0;
	ufs_filesystem.statfs(mount, &status);
	printf("worked=%u enospc=%u eio=%u enomem=%u triple=%u free=%llu total=%llu\n", successes,
	       refusals[ENOSPC], refusals[EIO], refusals[ENOMEM], triple_writes, status.f_bfree,
	       status.f_blocks);
	printf("read_clusters=%u write_clusters=%u failed_clusters=%u\n", traffic.read_clusters,
	       traffic.write_clusters, traffic.failed_clusters);
}

int main(int count, char **arguments)
{
	static struct vnode mount_point = { .references = 1, .links = 2 };

	assert(count == 3);
	machine_start(arguments[1], setting("PAGES", 128), setting("SEED", 1));
	assert(chdir(arguments[2]) == 0);
	damaged = setting("DAMAGED", 0);
	cache_init();
	vnodes_init();
	flusher_start();
	sleep_lock_init(&mount_point.lock);

	if (mount_volume(&ufs_filesystem, &test_disk.device, &mount_point, MS_RDONLY, false) == 0) {
		mount = mount_point.mounted_here;
		if (mount_change(mount, 0, setting("ASYNC", 0)) == 0)
			run_workers();
		assert(mount_remove(mount) == 0);
	}
	assert(pages_free == pages_total && heap_objects == 0 && cache_dirty == 0 && cache_held_back == 0);
	assert(cache_in_transit == 0);
	exit(0);
}
