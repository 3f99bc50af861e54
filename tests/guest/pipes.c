/* Pipes and FIFOs, and poll on them. */
#include "support/harness.h"

#define ATOMIC_SIZE 4096

static char buffer[200 * KB];

static void make_fifo(void)
{
	must(mknod("fifo", S_IFIFO | 0644, 0));
}

CASE(stream, "a pipe is a stream: a read takes what is there, across writes")
{
	struct pipe ends = make_pipe();

	expect_equal(read(ends.reader, buffer, 0), 0);
	expect_equal(write(ends.writer, buffer, 0), 0);
	put_text(ends.writer, "one ");
	put_text(ends.writer, "two");
	expect_equal(read(ends.reader, buffer, 2), 2);
	expect_text(read_text(ends.reader), "e two");
}

CASE(not_a_file, "each end of a pipe goes one way, and neither can seek, truncate or sync")
{
	struct pipe ends = make_pipe();

	expect(S_ISFIFO(status_of_fd(ends.reader).st_mode));
	expect_error(write(ends.reader, "x", 1), EBADF);
	expect_error(read(ends.writer, buffer, 1), EBADF);
	expect_error(lseek(ends.reader, 0, SEEK_CUR), ESPIPE);
	expect_error(ftruncate(ends.writer, 0), EINVAL);
	expect_error(fsync(ends.writer), EINVAL);
}

CASE(end_of_file, "a reader sees the end only when the data is gone and the last writer has closed")
{
	struct pipe ends = make_pipe();
	pid_t holder = start_idler();

	spawn(reader) {
		close(ends.writer);
		expect_text(read_text(ends.reader), "last words");
		expect_text(read_text(ends.reader), "");
	}
	put_text(ends.writer, "last words");
	close(ends.writer);
	await_state(reader, 'S');
	end_child(holder);
	expect_exit(reader, 0);
}

CASE(no_reader, "writing to a pipe that nobody can read raises SIGPIPE, and gives EPIPE")
{
	struct pipe ends = make_pipe();

	close(ends.reader);
	spawn(writer)
		write(ends.writer, "x", 1);
	expect_killed(writer, SIGPIPE);
	set_action(SIGPIPE, count_signal, 0);
	expect_equal(write(ends.writer, "", 0), 0);
	expect_error(write(ends.writer, "x", 1), EPIPE);
	expect_equal(times_caught[SIGPIPE], 1);
}

CASE(reader_leaves, "a writer that waits for room is woken when the last reader closes")
{
	struct pipe ends = make_pipe();

	fill_pipe(ends);
	spawn(writer) {
		close(ends.reader);
		set_action(SIGPIPE, SIG_IGN, 0);
		expect_error(write(ends.writer, "x", 1), EPIPE);
	}
	await_state(writer, 'S');
	close(ends.reader);
	expect_exit(writer, 0);
}

CASE(large_write, "one write may be much larger than the pipe, and arrives whole and in order")
{
	struct pipe ends = make_pipe();
	int total = 0;

	spawn(writer) {
		for (int i = 0; i < COUNT(buffer); i++)
			buffer[i] = i % 251;
		expect_equal(write(ends.writer, buffer, sizeof buffer), sizeof buffer);
	}
	close(ends.writer);
	for (int size; (size = must(read(ends.reader, buffer, 3001))) > 0; total += size)
		for (int i = 0; i < size; i++)
			expect(buffer[i] == (char)((total + i) % 251));
	expect_equal(total, sizeof buffer);
}

CASE(atomic_writes, "writes of up to 4096 bytes are never interleaved")
{
	enum { WRITERS = 3, RECORDS = 30, SIZE = ATOMIC_SIZE - 1 };
	struct pipe ends = make_pipe();

	for (int i = 0; i < WRITERS; i++) {
		spawn(writer) {
			for (int record = 0; record < RECORDS; record++)
				put_text(ends.writer, repeated('a' + i, SIZE));
		}
	}
	for (int record = 0; record < WRITERS * RECORDS; record++) {
		for (int have = 0; have < SIZE;)
			have += must(read(ends.reader, buffer + have, SIZE - have < KB ? SIZE - have : KB));
		expect_filled(buffer, SIZE, buffer[0]);
	}
}

CASE(nonblocking, "with O_NONBLOCK a small write is all or nothing, and a large one takes what fits")
{
	struct pipe ends = make_pipe();

	must(fcntl(ends.reader, F_SETFL, O_NONBLOCK));
	must(fcntl(ends.writer, F_SETFL, O_NONBLOCK));
	expect_error(read(ends.reader, buffer, 1), EAGAIN);
	int capacity = write(ends.writer, buffer, sizeof buffer);
	expect_between(capacity, ATOMIC_SIZE, sizeof buffer - 1);
	expect_error(write(ends.writer, buffer, sizeof buffer), EAGAIN);
	expect_equal(read(ends.reader, buffer, 10), 10);
	expect_error(write(ends.writer, buffer, ATOMIC_SIZE), EAGAIN);
	expect_equal(read(ends.reader, buffer, sizeof buffer), capacity - 10);
	close(ends.writer);
	expect_equal(read(ends.reader, buffer, 1), 0);
}

CASE(many_readers, "each byte goes to one reader, and no reader is left asleep")
{
	struct pipe ends = make_pipe();

	for (int i = 0; i < 3; i++) {
		spawn(reader)
			expect_equal(read(ends.reader, buffer, 1), 1);
		await_state(reader, 'S');
	}
	put_text(ends.writer, "abc");
	for (int i = 0; i < 3; i++)
		expect_exit(-1, 0);
}

CASE(fifo_meeting, "opening a FIFO waits for the other side, even if that has left again")
{
	make_fifo();
	spawn(reader)
		expect_text(file_text("fifo"), "to the reader");
	await_state(reader, 'S');
	int fd = must(open("fifo", O_WRONLY | O_TRUNC));
	put_text(fd, "to the reader");
	close(fd);
	expect_exit(reader, 0);

	spawn(writer)
		put_text(must(open("fifo", O_WRONLY)), "from the writer");
	await_state(writer, 'S');
	expect_text(file_text("fifo"), "from the writer");
	expect_equal(status_of("fifo").st_size, 0);
}

CASE(fifo_nonblocking, "with O_NONBLOCK a reader opens at once, and a writer only if there is a reader")
{
	make_fifo();
	expect_error(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
	int reader = must(open("fifo", O_RDONLY | O_NONBLOCK));
	expect_equal(read(reader, buffer, 1), 0);
	expect_equal(ready_events(reader, POLLIN), 0); /* no writer has hung up yet */
	int writer = must(open("fifo", O_WRONLY | O_NONBLOCK));
	expect_error(read(reader, buffer, 1), EAGAIN);
	close(writer);
	expect_equal(ready_events(reader, POLLIN), POLLHUP);
}

CASE(fifo_lifetime, "a FIFO's data lasts as long as it is open, with or without its name")
{
	make_fifo();
	int fd = must(open("fifo", O_RDWR));
	put_text(fd, "forgotten");
	close(fd);
	fd = must(open("fifo", O_RDWR));
	must(unlink("fifo"));
	put_text(fd, "kept");
	expect_text(read_text(fd), "kept");
}

CASE(fifo_interrupted, "an open that a signal interrupts does not count as a reader")
{
	make_fifo();
	set_action(SIGUSR1, count_signal, 0);
	spawn(reader)
		expect_error(open("fifo", O_RDONLY), EINTR);
	await_state(reader, 'S');
	must(kill(reader, SIGUSR1));
	expect_exit(reader, 0);
	expect_error(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
}

CASE(poll_states, "poll reports what was asked for, and hang-ups and errors unasked")
{
	struct pipe ends = make_pipe(), unread = make_pipe();

	expect_equal(ready_events(ends.reader, POLLIN | POLLOUT), 0);
	expect_equal(ready_events(ends.writer, POLLIN | POLLOUT), POLLOUT);
	fill_pipe(ends);
	expect_equal(ready_events(ends.reader, POLLIN), POLLIN);
	expect_equal(ready_events(ends.reader, 0), 0);
	expect_equal(ready_events(ends.writer, POLLOUT), 0);
	close(ends.writer);
	expect_equal(ready_events(ends.reader, POLLIN), POLLIN | POLLHUP);
	must(read(ends.reader, buffer, sizeof buffer));
	expect_equal(ready_events(ends.reader, POLLIN), POLLHUP);
	close(unread.reader);
	expect_equal(ready_events(unread.writer, 0), POLLERR);
	expect_equal(ready_events(open_new("f"), POLLIN | POLLOUT), POLLIN | POLLOUT);
}

CASE(poll_odd_descriptors, "poll skips a negative descriptor, and marks a closed one")
{
	struct pollfd requests[] = { { -1, POLLIN, POLLIN }, { 12, POLLIN, 0 }, { 1 << 30, POLLIN, 0 } };

	expect_equal(poll(requests, 3, -1), 2);
	expect_equal(requests[0].revents, 0);
	expect_equal(requests[1].revents, POLLNVAL);
	expect_equal(requests[2].revents, POLLNVAL);
	expect_error(poll(requests, 0x7fffffff, 0), EINVAL);
}

CASE(poll_wakes, "poll sleeps until any one of its descriptors has data, room, or a hang-up")
{
	struct pipe data = make_pipe(), room = make_pipe(), hang_up = make_pipe();
	struct pollfd requests[] = { { data.reader, POLLIN, 0 },
		                     { room.writer, POLLOUT, 0 },
		                     { hang_up.reader, POLLIN, 0 } };

	fill_pipe(room);
	for (int i = 0; i < COUNT(requests); i++) {
		spawn(waiter) {
			close(hang_up.writer);
			expect_equal(poll(requests, COUNT(requests), -1), 1);
			expect(requests[i].revents != 0);
		}
		await_state(waiter, 'S');
		if (i == 0)
			post(data);
		else if (i == 1)
			must(read(room.reader, buffer, sizeof buffer));
		else
			close(hang_up.writer);
		expect_exit(waiter, 0);
		requests[i].fd = -1;
	}
}

CASE(poll_time_out, "poll returns 0 when its time is up, and not before")
{
	struct pollfd request = { make_pipe().reader, POLLIN, 0 };
	long long start = now();

	expect_equal(poll(&request, 1, 25), 0);
	expect(now() - start >= 25 * MILLISECOND);
}
