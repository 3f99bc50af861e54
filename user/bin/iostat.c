/* iostat: what the disks, all together, were asked to do in each interval. */
#include <util/command.h>
#include <util/rates.h>
#include <util/watch.h>

const char usage_text[] =
        "iostat [SECONDS [COUNT]]\n"
        "The first line covers the time since boot.\n"
        "  r/s w/s flush/s  requests each second\n"
        "  KB/req seek/req  a request's mean size, and its distance from the last in sectors\n"
        "  err              requests that failed\n"
        "  us sy id         percent of the time in programs, in the kernel and idle";

static void print_line(const struct interval *interval)
{
	long long requests =
	        interval_change(interval, "disk.reads") + interval_change(interval, "disk.writes");
	long long sectors = interval_change(interval, "disk.sectors_read") +
	                    interval_change(interval, "disk.sectors_written");

	print("%6lld %6lld %7lld %7lld %7s %8s %7lld %4lld", interval_rate(interval, "disk.reads"),
	      interval_rate(interval, "disk.writes"), interval_rate(interval, "disk.sectors_read") / 2,
	      interval_rate(interval, "disk.sectors_written") / 2, decimal_text(sectors, 2 * requests, 1),
	      decimal_text(interval_change(interval, "disk.seek_distance"), requests, 0),
	      interval_rate(interval, "disk.flushes"), interval_change(interval, "disk.errors"));
	print(" %3u %3u %3u\n", interval_share(interval, "cpu.user_ticks"),
	      interval_share(interval, "cpu.system_ticks"), interval_share(interval, "cpu.idle_ticks"));
}

int main(int argc, char **argv)
{
	return report_intervals(argc, argv,
	                        "   r/s    w/s   rKB/s   wKB/s  KB/req seek/req flush/s  err  us  sy  id",
	                        print_line);
}
