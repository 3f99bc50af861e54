/*
 * Reading a disk from start to end, past the filesystem and the cache. The disk is opened for reading only.
 * On Metrix it is the root volume's unless the user names another; on Linux we never guess.
 */
#include "bench.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <util/mounts.h>

#define LINUX_O_DIRECT 040000 /* Metrix's disks are never cached, but Linux's are */

static int fd;
static struct buffer buffer;
static off_t position, disk_bytes;
static uint32_t pieces;

static const char *choose_disk(void)
{
	if (*raw_device)
		return raw_device;
	if (!on_metrix())
		test_skip("name a disk to read, with -D");

	const struct mntent *root = find_mount("/");
	check(root, "cannot find the root volume's disk");
	return root->mnt_fsname;
}

static void read_onward(void)
{
	for (uint32_t i = 0; i < pieces; i++) {
		if (position + buffer.bytes > disk_bytes)
			position = must(lseek(fd, 0, SEEK_SET), "lseek");
		get(fd, buffer.words, buffer.bytes);
		position += buffer.bytes;
	}
}

/* What the disk holds is not ours to know, but the last piece must agree with a second, smaller reading. */
static void verify_last_piece(void)
{
	struct buffer again = blank_buffer(MIN(buffer.bytes, 4 * KB));

	check(lseek(fd, -(off_t)again.bytes, SEEK_CUR) == position - again.bytes, "the offset went astray");
	get(fd, again.words, again.bytes);
	check(memcmp(again.words, (char *)buffer.words + buffer.bytes - again.bytes, again.bytes) == 0,
	      "two readings of the disk differ; is something writing to it?");
}

void time_raw(void)
{
	const char *disk = choose_disk();
	size_t bytes = benchmark->bytes;

	need_real_disk(disk);
	fd = open(disk, O_RDONLY | (on_metrix() ? 0 : LINUX_O_DIRECT));
	if (fd < 0 && errno == EACCES && !*raw_device)
		test_skip("needs root, to read the disk itself");
	must(fd, disk);
	disk_bytes = lseek(fd, 0, SEEK_END);
	check(disk_bytes >= KB && lseek(fd, 0, SEEK_SET) == 0, "%s is empty, or is not a disk", disk);
	while (bytes > disk_bytes)
		bytes /= 2;
	if (bytes < benchmark->bytes)
		row_remark("scaled: the read is %zu KB, to fit the disk", bytes / KB);

	buffer = new_buffer(fit_memory(bytes, "the buffer"));
	pieces = bytes / buffer.bytes;
	if (pread(fd, buffer.words, KB, 0) < 0 && errno == EINVAL && bytes == KB)
		test_skip("this disk's sectors are larger than the row's requests");
	time_transfer(read_onward, bytes);
	verify_last_piece();
}
