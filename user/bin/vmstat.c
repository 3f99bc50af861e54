/* vmstat: processes, memory, the disks and the processor, one line for each interval. */
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/processes.h>
#include <util/rates.h>

const char usage_text[] =
        "vmstat [SECONDS [COUNT]]\n"
        "The first line covers the time since boot.\n"
        "  r b               other processes that can run; that wait for a disk\n"
        "  free cache dirty  memory, in KB\n"
        "  in out            KB read from and written to disks, each second\n"
        "  flt intr call cs  page faults, interrupts, system calls and switches, each second\n"
        "  us sy id          percent of the time in programs, in the kernel and idle";

static void print_line(const struct interval *interval)
{
	size_t count;
	struct process *processes = read_processes(&count);
	unsigned runnable = 0, blocked = 0;
	pid_t self = getpid();

	for (size_t i = 0; i < count; i++) {
		runnable += processes[i].state == 'R' && processes[i].pid != self;
		blocked += processes[i].state == 'D';
	}
	free(processes);
	print("%2u %2u %6u %6u %6u", runnable, blocked, interval_level(interval, "memory.free") * PAGE_KB,
	      interval_level(interval, "cache.pages") * PAGE_KB,
	      interval_level(interval, "cache.dirty") * PAGE_KB);
	print(" %6lld %6lld %5lld %5lld %7lld %6lld", interval_rate(interval, "disk.sectors_read") / 2,
	      interval_rate(interval, "disk.sectors_written") / 2, interval_rate(interval, "vm.faults"),
	      interval_rate(interval, "interrupt.device") + interval_rate(interval, "clock.ticks"),
	      interval_rate(interval, "syscall.count"), interval_rate(interval, "sched.switches"));
	print(" %3u %3u %3u\n", interval_share(interval, "cpu.user_ticks"),
	      interval_share(interval, "cpu.system_ticks"), interval_share(interval, "cpu.idle_ticks"));
}

int main(int argc, char **argv)
{
	return report_intervals(
	        argc, argv, " r  b   free  cache  dirty     in    out   flt  intr    call     cs  us  sy  id",
	        print_line);
}
