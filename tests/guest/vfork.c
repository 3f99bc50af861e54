/*
 * Lab 3: vfork. The child borrows its parent's memory, and the parent waits until the child calls exec or
 * ends. These children do more than POSIX allows one, but nothing that Linux forbids.
 */
#include "support/harness.h"

/* Like spawn. Variables that the block sets for the parent must be static and volatile. */
#define borrow(child)          \
	pid_t child = vfork(); \
	must(child);           \
	for (; child == 0; _exit(0))

static volatile int shared;

ROLE(wait_for_parent)
{
	await((struct pipe){ 3, 4 });
	return 5;
}

CASE(as_fork, "until lab 3 is solved, vfork is fork", .before_lab = 3)
{
	struct pipe parent_runs = make_pipe();

	borrow(child) {
		await(parent_runs);
		shared = 1;
	}
	post(parent_runs);
	expect_exit(child, 0);
	expect_equal(shared, 0);
}

CASE(exec_and_exit, "a child that only calls exec or _exit works as after fork")
{
	struct pipe go_on = make_pipe();

	borrow(quitter)
		_exit(3);
	expect_exit(quitter, 3);
	borrow(child)
		exec_role(this_program, "wait_for_parent");
	post(go_on); /* so the parent was woken by the exec, not by the exit */
	expect_exit(child, 5);
}

CASE(shares, "the parent sees what the child wrote, in old pages and in new ones", .lab = 3)
{
	static char *volatile heap;

	borrow(child) {
		shared = getpid();
		heap = grow_heap(2 * PAGE);
		memset(heap, 'c', 2 * PAGE);
	}
	expect_equal(shared, child);
	expect_filled(heap, 2 * PAGE, 'c');
	expect_equal(syscall(SYS_brk, 0), (long)(heap + 2 * PAGE));
}

CASE(waits, "the parent does not run while the child sleeps or computes", .lab = 3)
{
	borrow(child) {
		sleep_for(20 * MILLISECOND);
		spin_for(50 * MILLISECOND);
		shared = 1;
	}
	expect_equal(shared, 1);
}

CASE(killed_child, "a child that dies of a signal wakes its parent", .lab = 3)
{
	borrow(killed)
		kill(getpid(), SIGKILL);
	expect_killed(killed, SIGKILL);
	borrow(faulty)
		__asm__ volatile("ud2");
	expect_killed(faulty, SIGILL);
}

CASE(failed_exec, "an exec that fails does not wake the parent, however late it fails", .lab = 3)
{
	put_file("junk", "\177ELF and nothing more of use");
	must(chmod("junk", 0755));
	borrow(child) {
		expect_error(exec_role("./missing", ""), ENOENT);
		expect_error(exec_role("./junk", ""), ENOEXEC);
		expect_error(execve(this_program, (char *[]){ "name", (char *)16, NULL }, NULL), EFAULT);
		sleep_for(20 * MILLISECOND);
		shared = 1;
	}
	expect_equal(shared, 1);
}

CASE(handler_waits, "the parent's handlers do not run until it has its memory back", .lab = 3)
{
	set_action(SIGUSR1, count_signal, 0);
	borrow(child) {
		must(kill(getppid(), SIGUSR1));
		sleep_for(20 * MILLISECOND);
		expect_equal(times_caught[SIGUSR1], 0);
		shared = 1;
	}
	expect_equal(shared, 1);
	expect_equal(times_caught[SIGUSR1], 1);
}

CASE(only_memory, "descriptors, signal actions, mask, umask and directory are the child's own", .lab = 3)
{
	int fd = open_new("f");

	set_action(SIGUSR1, count_signal, 0);
	borrow(child) {
		must(close(fd));
		must(dup2(STDIN_FILENO, 10));
		set_action(SIGUSR1, SIG_IGN, 0);
		block_signal(SIGUSR1);
		umask(0);
		must(chdir(".."));
	}
	put_text(fd, "text");
	expect_error(close(10), EBADF);
	must(raise(SIGUSR1));
	expect_equal(times_caught[SIGUSR1], 1);
	expect_equal(umask(0), 022);
	expect_text(file_text("f"), "text");
}

CASE(killed_parent, "the child keeps the memory when its parent is killed", .lab = 3)
{
	enum { SIZE = 128 * KB };
	struct pipe from_child = make_pipe(), go_on = make_pipe();

	spawn(parent) {
		char *heap = memset(grow_heap(SIZE), 'p', SIZE);

		borrow(child) {
			post(from_child);
			await(go_on);
			expect_filled(heap, SIZE, 'p');
			post(from_child);
		}
	}
	await(from_child);
	end_child(parent);
	memset(grow_heap(2 * SIZE), 'x', 2 * SIZE); /* would reuse pages freed too soon */
	post(go_on);
	await(from_child);
}

CASE(nested, "a child may itself vfork, and fork", .lab = 3)
{
	borrow(child) {
		borrow(grandchild)
			shared = 1;
		sleep_for(10 * MILLISECOND); /* the grandchild's exit must not have woken the top */
		in_child()
			shared = 100;
		shared++;
	}
	expect_equal(shared, 2);
}

CASE(after_fork, "the child's writes reach its parent, but not a process that the parent forked earlier",
     .lab = 3)
{
	struct pipe written = make_pipe();

	shared = 1;
	spawn(brother) {
		await(written);
		expect_equal(shared, 1);
	}
	borrow(child)
		shared = 2;
	expect_equal(shared, 2);
	post(written);
	expect_exit(brother, 0);
}

static long long pages_taken_by_child(void)
{
	static volatile long long free_in_child;
	long long before = free_pages();

	borrow(child)
		free_in_child = free_pages();
	expect_exit(child, 0);
	return before - free_in_child;
}

CASE(no_tables_copied, "the child costs the same memory, however many page tables its parent has",
     .needs = METRIX | ROOT | ROOMY, .lab = 3)
{
	enum { TABLES = 6, TABLE_SPAN = 4 * MB };

	pages_taken_by_child(); /* touches all the pages that measuring needs */
	long long usual = pages_taken_by_child();
	char *heap = grow_heap(TABLES * TABLE_SPAN + 1);
	for (int i = 1; i <= TABLES; i++)
		heap[i * TABLE_SPAN] = 1;
	expect_between(pages_taken_by_child(), 1, usual + TABLES / 2);
}

CASE(repeated, "vfork can be repeated without end, and keeps nothing", .lab = 3)
{
	for (volatile int i = 0; i < 300; i++) {
		borrow(child)
			shared++;
		expect_exit(child, 0);
	}
	expect_equal(shared, 300);
}
