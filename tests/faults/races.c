/*
 * Seeded races in one tree, on slow disks: `races --role run SEED ROUNDS`, as root. It erases /dev/hdb and
 * /dev/hdc.
 *
 * Workers rename, link, unlink, truncate and map a few shared names. Each also has a file of its own, which
 * must hold whatever it last stored there. Meanwhile the parent remounts and unmounts the volume, and mounts
 * another inside it. Whenever either is not being written, fsck must find it clean.
 */
#include <mntent.h>
#include <sys/mount.h>

#include "abi/mman.h"
#include "tests/guest/support/harness.h"

#define WORKERS 4
#define TREE MOUNT_POINT "/tree"
#define INNER_DISK "/dev/hdc"
#define INNER_POINT TREE "/a"
#define OWN_PAGES 6
#define WORDS_PER_PAGE (PAGE / sizeof(int))
#define TICK (10 * MILLISECOND)

static uint64_t state;
static int own_values[OWN_PAGES];

static uint32_t below(uint32_t limit)
{
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 32) * limit >> 32;
}

/* Any name may be a file, a directory, a mount point or absent, and the volume may be read-only or gone. */
static int allowed(int result)
{
	static const int errors[] = { ENOENT, EEXIST, ENOTDIR, EISDIR, ENOTEMPTY, EINVAL,
		                      EPERM,  EROFS,  EBUSY,   EXDEV,  ENOSPC };
	bool known = result != -1;

	for (int i = 0; i < COUNT(errors); i++)
		known |= errno == errors[i];
	return known ? result : must(result);
}

static const char *draw_path(char *path)
{
	strcpy(path, TREE);
	for (int depth = 1 + below(2); depth > 0; depth--)
		strcat(path, (const char *[]){ "/a", "/b", "/c" }[below(3)]);
	return path;
}

static volatile int *map(int fd, int protection)
{
	return (int *)(long)must(syscall(SYS_mmap2, 0, OWN_PAGES * PAGE, protection, MAP_SHARED, fd, 0));
}

/* The stores go on for some ticks, so that they meet the writing of the same pages. */
static void store_in_own_file(const char *path)
{
	int fd = allowed(open(path, O_RDWR));

	if (fd < 0)
		return;
	volatile int *words = map(fd, PROT_READ | PROT_WRITE);
	must(close(fd));
	for (int stores = 1 + below(8); stores > 0; stores--) {
		int page = below(OWN_PAGES);

		expect_equal(words[page * WORDS_PER_PAGE], own_values[page]);
		sleep_for(TICK);
		words[page * WORDS_PER_PAGE] = ++own_values[page];
	}
	must(syscall(SYS_munmap, words, OWN_PAGES * PAGE));
}

/* Another worker may cut the file short, so the kernel does the storing: it gets EFAULT, and not SIGBUS. */
static void store_in_shared_file(int fd)
{
	volatile int *words = map(fd, PROT_READ | PROT_WRITE);
	int source = must(open("/dev/urandom", O_RDONLY));

	if (read(source, (void *)words, 1 + below(OWN_PAGES * PAGE)) < 0)
		expect_equal(errno, EFAULT);
	must(close(source));
	must(syscall(SYS_munmap, words, OWN_PAGES * PAGE));
}

static void use_file(const char *path)
{
	static char data[20 * KB];
	int fd = allowed(open(path, O_RDWR | O_CREAT, 0644));

	if (fd < 0)
		return;
	/* While a file is open for writing, the volume cannot turn read-only. */
	if (below(2))
		expect(ftruncate(fd, below(120 * KB)) == 0 || errno == ENOSPC);
	if (below(2))
		expect(write(fd, data, 1 + below(sizeof data)) > 0 || errno == ENOSPC);
	if (below(2))
		store_in_shared_file(fd);
	must(close(fd));
}

static void hold_open(const char *path)
{
	int fd = allowed(open(path, O_RDONLY));

	sleep_for(below(6) * TICK);
	if (fd >= 0)
		must(close(fd));
}

static void take_a_step(const char *own)
{
	char path[sizeof TREE "/a/a"], other[sizeof path];

	draw_path(path);
	switch (below(12)) {
	case 0:
	case 1:
		store_in_own_file(own);
		break;
	case 2:
	case 3:
		use_file(path);
		break;
	case 4:
	case 5:
		allowed(unlink(path));
		break;
	case 6:
		allowed(mkdir(path, 0755));
		break;
	case 7:
		allowed(rmdir(path));
		break;
	case 8:
		allowed(link(path, draw_path(other)));
		break;
	case 9:
		hold_open(path);
		break;
	default:
		allowed(rename(path, draw_path(other)));
	}
}

static void work(const char *own, struct pipe stop)
{
	while (!ready_events(stop.reader, POLLIN)) {
		for (int steps = 1 + below(6); steps > 0; steps--)
			take_a_step(own);
		sleep_for(below(60) * TICK);
	}
	volatile int *words = map(must(open(own, O_RDONLY)), PROT_READ);
	for (int page = 0; page < OWN_PAGES; page++)
		expect_equal(words[page * WORDS_PER_PAGE], own_values[page]);
}

static void expect_clean(const char *disk)
{
	expect_equal(run_program((const char *[]){ "/bin/fsck", "-n", disk, NULL }), 0);
}

static int remount(int flags)
{
	return mount(test_disk(), MOUNT_POINT, "ufs", MS_REMOUNT | flags, below(4) ? NULL : "async");
}

#define when_idle(call)                     \
	while ((call) < 0) {                \
		expect_equal(errno, EBUSY); \
		sleep_for(TICK);            \
	}

/* The directory may have been renamed while the volume was being mounted on it. */
static bool unmount_inside(void)
{
	FILE *table = setmntent(_PATH_MOUNTED, "r");
	const struct mntent *entry;

	while ((entry = getmntent(table)) && strcmp(entry->mnt_fsname, INNER_DISK) != 0)
		continue;
	endmntent(table);
	expect(entry && strstr(entry->mnt_dir, TREE));
	return allowed(umount(entry->mnt_dir)) == 0;
}

/* Returns whether it was mounted: the name is not always a directory's. */
static bool mount_inside(void)
{
	if (allowed(mount(INNER_DISK, INNER_POINT, "ufs", 0, NULL)) < 0)
		return false;
	sleep_for(below(100) * TICK);
	while (!unmount_inside())
		sleep_for(TICK);
	expect_clean(INNER_DISK);
	return true;
}

static void administer(int rounds)
{
	int remounts = 0, unmounts = 0, inner_mounts = 0;

	while (rounds-- > 0) {
		for (int syncs = below(4); syncs > 0; syncs--)
			sync();
		sleep_for(below(50) * TICK);
		if (below(2)) {
			when_idle(remount(MS_RDONLY));
			expect_clean(test_disk());
			must(remount(0));
			remounts++;
		} else if (below(2)) {
			when_idle(umount(MOUNT_POINT));
			expect_clean(test_disk());
			mount_disk();
			unmounts++;
		} else {
			inner_mounts += mount_inside();
		}
	}
	printf("%d remounts, %d unmounts, %d mounts inside\n", remounts, unmounts, inner_mounts);
}

ROLE(run)
{
	struct pipe stop = make_pipe();
	pid_t workers[WORKERS];

	dup2(STDERR_FILENO, REPORT_FD);
	expect(on_metrix && argc == 5 && getuid() == 0);
	state = atoi(argv[3]);
	setenv("TEST_DISK", INNER_DISK, true);
	format_disk();
	setenv("TEST_DISK", "/dev/hdb", true);
	format_disk();
	mount_disk();
	make_directory(TREE);
	set_knob("watch.drive", 2);
	set_knob("watch.delay_ms", TICK / MILLISECOND);
	set_knob("flusher.interval", 1);
	for (int i = 0; i < WORKERS; i++) {
		int fd = open_new(numbered(TREE "/own", i));

		must(ftruncate(fd, OWN_PAGES * PAGE));
		must(close(fd));
		state += 1 + below(UINT32_MAX);
		if ((workers[i] = must(fork())) == 0) {
			work(numbered(TREE "/own", i), stop);
			return 0;
		}
	}
	administer(atoi(argv[4]));
	post(stop);
	for (int i = 0; i < WORKERS; i++)
		expect_exit(workers[i], 0);
	unmount_and_check();
	return 0;
}
