/* The calls that are there for programs built for Linux, apart from those in mappings.c. */
#include "abi/compat/compat.h"

#include "abi/mman.h"
#include "support/harness.h"

static int lock(int fd, int command, int type, int start, int length)
{
	return fcntl(fd, command, &(struct flock64){ type, SEEK_SET, start, length, 0 });
}

CASE(locks, "a lock keeps others from its range, can be split, and ends with any close of the file")
{
	int fd = open_new("f");

	must(lock(fd, F_SETLK64, F_WRLCK, 0, 30));
	must(lock(fd, F_SETLK64, F_RDLCK, 10, 10));
	in_child() {
		struct flock64 range = { F_RDLCK, SEEK_SET, 10, 0, 0 };

		must(lock(fd, F_SETLK64, F_RDLCK, 10, 10));
		expect_error(lock(fd, F_SETLK64, F_WRLCK, 19, 1), EAGAIN);
		expect_error(lock(fd, F_SETLK64, F_RDLCK, 9, 1), EAGAIN);
		must(fcntl(fd, F_GETLK64, &range));
		expect(range.l_type == F_WRLCK && range.l_start == 20 && range.l_len == 10);
		expect_equal(range.l_pid, getppid());
	}
	must(lock(fd, F_SETLK64, F_WRLCK, 0, 0));
	must(close(must(dup(fd))));
	in_child()
		must(lock(fd, F_SETLK64, F_WRLCK, 0, 0));
	expect_error(lock(must(open("f", O_RDONLY)), F_SETLK64, F_WRLCK, 0, 0), EBADF);
}

CASE(lock_waits, "F_SETLKW waits for its turn, unless that would never come")
{
	int fd = open_new("f");
	struct pipe ready = make_pipe();

	must(lock(fd, F_SETLK64, F_WRLCK, 0, 1));
	spawn(child) {
		must(lock(fd, F_SETLK64, F_WRLCK, 1, 1));
		post(ready);
		must(lock(fd, F_SETLKW64, F_WRLCK, 0, 1));
	}
	await(ready);
	await_state(child, 'S');
	expect_error(lock(fd, F_SETLKW64, F_WRLCK, 1, 1), EDEADLK);
	must(lock(fd, F_SETLK64, F_UNLCK, 0, 0));
	expect_exit(child, 0);
}

CASE(vectors, "readv and writev skip empty parts, and readv does not wait once it has something")
{
	struct pipe ends = make_pipe();
	char first[5] = "", second[4];
	struct iovec out[] = { { "ab", 2 }, { NULL, 0 }, { "cd", 2 } },
	             in[] = { { first, 4 }, { second, 4 } };

	expect_equal(syscall(SYS_writev, ends.writer, out, 3), 4);
	expect_equal(syscall(SYS_readv, ends.reader, in, 2), 4);
	expect_text(first, "abcd");
	expect_error(syscall(SYS_writev, ends.writer, out, -1), EINVAL);
	expect_error(syscall(SYS_writev, ends.reader, out, 1), EBADF);
}

#define RECORDS 20

/*
 * Each record is two parts, and its second must be faulted in from the disk, which lets the other writer run.
 */
static void write_records(int fd, char letter, int size)
{
	const char *path = numbered("source", letter);
	int source = open_new(path);

	put_text(source, repeated(letter, size));
	must(fsync(source));
	for (int i = 0; i < RECORDS; i++) {
		char *cold =
		        (char *)(long)must(syscall(SYS_mmap2, 0, size, PROT_READ, MAP_SHARED, source, 0));
		struct iovec parts[] = { { &letter, 1 }, { cold, size - 1 } };

		if (on_metrix)
			set_knob("memory.drop_caches", 1);
		expect_equal(syscall(SYS_writev, fd, parts, 2), size);
		must(syscall(SYS_munmap, cold, size));
	}
}

static void expect_whole_records(int writer, int reader)
{
	static char record[1000];

	spawn(first)
		write_records(writer, 'a', sizeof record);
	spawn(second)
		write_records(writer, 'b', sizeof record);
	expect_exit(first, 0);
	expect_exit(second, 0);
	for (int i = 0; i < 2 * RECORDS; i++) {
		expect_equal(read(reader, record, sizeof record), sizeof record);
		expect_filled(record, sizeof record, record[0]);
	}
}

CASE(whole_vectors, "no other writer comes between the parts, in a pipe or with O_APPEND", .needs = ROOT)
{
	struct pipe ends = make_pipe();
	int reader = open_new("log");

	expect_whole_records(ends.writer, ends.reader);
	expect_whole_records(must(open("log", O_WRONLY | O_APPEND)), reader);
}

CASE(vector_room, "a small writev to a pipe goes in whole or not at all, and a large one arrives in order")
{
	static char bytes[100 * KB];
	struct pipe ends = make_pipe(), large = make_pipe();
	struct iovec small[] = { { bytes, 1 }, { bytes, PAGE - 1 } };
	int total = 0;

	must(fcntl(ends.writer, F_SETFL, O_NONBLOCK));
	expect_equal(write(ends.writer, bytes, 10), 10);
	while (syscall(SYS_writev, ends.writer, small, 2) == PAGE)
		total += PAGE;
	expect_error(syscall(SYS_writev, ends.writer, small, 2), EAGAIN);
	expect_equal(read(ends.reader, bytes, sizeof bytes), 10 + total);
	expect_error(syscall(SYS_writev, ends.writer, (struct iovec[]){ { bytes, 1 }, { NULL, 1 } }, 2),
	             EFAULT);

	spawn(writer) {
		memset(bytes, 'x', sizeof bytes);
		expect_equal(syscall(SYS_writev, large.writer,
		                     (struct iovec[]){ { "<", 1 }, { bytes, sizeof bytes - 2 }, { ">", 1 } },
		                     3),
		             sizeof bytes);
	}
	for (total = 0; total < (int)sizeof bytes;)
		total += must(read(large.reader, bytes + total, sizeof bytes - total));
	expect(bytes[0] == '<' && bytes[sizeof bytes - 1] == '>');
	expect_filled(bytes + 1, sizeof bytes - 2, 'x');
	expect_exit(writer, 0);
}

CASE(files, "the other forms of the calls on files")
{
	int fd = open_new("f"), ends[2];
	char byte;

	expect_equal(syscall(SYS_pwrite64, fd, "xy", 2, 5, 0), 2);
	expect_equal(syscall(SYS_pread64, fd, &byte, 1, 6, 0), 1);
	expect(byte == 'y' && lseek(fd, 0, SEEK_CUR) == 0);
	must(syscall(SYS_truncate64, "f", 3, 0));
	must(syscall(SYS_fchmod, fd, 0600));
	must(syscall(SYS_utimensat, fd, NULL, (int[]){ 1, 0, 2, 0 }, 0));
	expect(status_of("f").st_size == 3 && status_of("f").st_mtime == 2 && permissions_of("f") == 0600);

	make_directory("d");
	int directory = must(open("d", O_RDONLY));
	must(syscall(SYS_openat, directory, "new", O_CREAT, 0644));
	must(syscall(SYS_mknodat, directory, "fifo", S_IFIFO | 0644, 0));
	expect(exists("d/new") && exists("d/fifo"));
	expect_error(syscall(SYS_openat, fd, "new", O_RDONLY), ENOTDIR);

	must(syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK));
	expect_equal(fcntl(ends[1], F_GETFD), FD_CLOEXEC);
	expect_error(read(ends[0], &byte, 1), EAGAIN);
	expect_error(syscall(SYS_pread64, ends[0], &byte, 1, 0, 0), ESPIPE);
}

CASE(select, "select waits for a descriptor or for its time, and leaves only the ready ones")
{
	struct pipe ends = make_pipe();
	struct timeval time = { 0, 20 * MILLISECOND };
	uint32_t readers = 1u << ends.reader;

	expect_equal(syscall(SYS__newselect, 32, &readers, NULL, NULL, &time), 0);
	expect(readers == 0 && time.tv_usec == 0);
	spawn(child)
		post(ends);
	readers = 1u << ends.reader;
	expect_equal(syscall(SYS__newselect, 32, &readers, NULL, NULL, NULL), 1);
	expect_equal(readers, 1u << ends.reader);
	expect_exit(child, 0);
	must(close(ends.reader));
	expect_error(syscall(SYS__newselect, 32, &readers, NULL, NULL, NULL), EBADF);
}

static int thread_word(void)
{
	int word;

	__asm__ volatile("movl %%gs:0, %0" : "=r"(word));
	return word;
}

static void set_thread_word(const int *word)
{
	struct user_desc segment = { -1, (uintptr_t)word, 0xfffff, USER_DESC_FLAT };

	must(syscall(SYS_set_thread_area, &segment));
	__asm__ volatile("movw %w0, %%gs" : : "r"(segment.entry_number * 8 + 3));
}

CASE(thread_area, "each process has its own base for %gs, which fork copies")
{
	static const int words[] = { 11, 22 };

	set_thread_word(&words[0]);
	in_child() {
		expect_equal(thread_word(), 11);
		set_thread_word(&words[1]);
		expect_equal(thread_word(), 22);
	}
	expect_equal(thread_word(), 11);
}

static int fs_selector(void)
{
	uint16_t selector;

	__asm__ volatile("movw %%fs, %0" : "=r"(selector));
	return selector;
}

static int fs_word(void)
{
	int word;

	__asm__ volatile("movl %%fs:0, %0" : "=r"(word));
	return word;
}

static void clear_fs(int number)
{
	(void)number;
	__asm__ volatile("movw %w0, %%fs" : : "r"(0));
}

ROLE(fs_selector)
{
	return fs_selector();
}

CASE(fs, "each process has its own %fs, which fork copies and exec clears")
{
	static const int words[] = { 11, 22 };

	set_thread_word(&words[0]);
	__asm__ volatile("pushl %gs; popl %fs");
	in_child() {
		expect_equal(fs_word(), 11);
		set_thread_word(&words[1]);
		__asm__ volatile("pushl %gs; popl %fs");
		expect_equal(fs_word(), 22);
	}
	expect_equal(fs_word(), 11);
	in_child()
		must(exec_role(this_program, "fs_selector"));
	expect_equal(fs_word(), 11);
	set_action(SIGUSR1, clear_fs, 0);
	must(raise(SIGUSR1));
	expect_equal(fs_word(), 11);
}

CASE(clone, "clone forks and tells the child its pid, and refuses what makes no sense")
{
	int stored = 0;
	pid_t child = must(
	        syscall(SYS_clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, 0, 0, 0, &stored));

	if (child == 0)
		_exit(stored != getpid());
	expect_exit(child, 0);
	expect_equal(stored, 0);
	expect_error(syscall(SYS_clone, 0x10000, 0, 0, 0, 0), EINVAL); /* a thread with memory of its own */
}

static char signal_stack[32 * KB];

static void report_stack(int number)
{
	char here;
	stack_t now;

	syscall(SYS_sigaltstack, NULL, &now);
	_exit((uintptr_t)&here - (uintptr_t)signal_stack < sizeof signal_stack && now.ss_flags == SS_ONSTACK
	              ? number
	              : 1);
}

CASE(signal_stack, "a handler with SA_ONSTACK runs even when the stack pointer is useless")
{
	expect_error(syscall(SYS_sigaltstack, &(stack_t){ signal_stack, 0, 100 }, NULL), ENOMEM);
	must(syscall(SYS_sigaltstack, &(stack_t){ signal_stack, 0, sizeof signal_stack }, NULL));
	set_action(SIGSEGV, report_stack, SA_ONSTACK);
	spawn(child)
		__asm__ volatile("xorl %esp, %esp; pushl %eax");
	expect_exit(child, SIGSEGV);
}

CASE(signal_wait, "rt_sigtimedwait takes a blocked signal, or gives up")
{
	sigset_t set = SIGNAL_BIT(SIGALRM);

	block_signal(SIGALRM);
	expect_error(syscall(SYS_rt_sigtimedwait, &set, NULL, (int[]){ 0, 1 }, sizeof set), EAGAIN);
	syscall(SYS_alarm, 5);
	expect_equal(syscall(SYS_alarm, 0), 5);
	set_timer(20 * MILLISECOND, 0);
	expect_equal(syscall(SYS_rt_sigtimedwait, &set, NULL, NULL, sizeof set), SIGALRM);
	expect(is_blocked(SIGALRM));
}

CASE(identities, "setresuid lets anyone but root only rearrange the ids that it has", .needs = ROOT)
{
	in_child() {
		must(syscall(SYS_setresuid32, ALICE, BOB, ALICE));
		expect_error(syscall(SYS_setresuid32, -1, 0, -1), EPERM);
		expect_error(syscall(SYS_setresgid32, STAFF, -1, -1), EPERM);
		must(syscall(SYS_setresuid32, BOB, ALICE, -1));
		expect(getuid() == BOB && geteuid() == ALICE);
	}
}

CASE(set_clock, "the 32-bit clock_settime, which musl prefers, sets the date", .needs = METRIX | ROOT)
{
	time_t before = time(NULL);

	expect_error(syscall(SYS_clock_settime, CLOCK_MONOTONIC, (int[]){ 1, 0 }), EINVAL);
	must(syscall(SYS_clock_settime, CLOCK_REALTIME, (int[]){ 1000000000, 0 }));
	time_t after = time(NULL);
	must(syscall(SYS_clock_settime, CLOCK_REALTIME, (int[]){ before + 1, 0 }));
	expect_between(after, 1000000000, 1000000005);
}
