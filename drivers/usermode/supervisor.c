/*
 * Lab 7: the supervisor, a kernel task that does the job of MINIX 3's reincarnation server. It is woken when
 *a driver dies. Ten times a second it also checks for one that has hung, and kills it. So a crash and a hang
 * are recovered from in the same way:
 *
 *	dead -> grants revoked, which stops DMA -> the channel is told -> started again
 *
 * It waits for nothing but the clock and the drivers, since whatever else it waited for might need the disk.
 */
#include "drivers/usermode/driver.h"
#include "kern/core/clock.h"
#include "kern/core/log.h"
#include "kern/vm/stack.h"

#ifdef SOLVED_USER_DRIVERS
#define CHECK_INTERVAL_US 100000
#define PAUSE_US 100000 /* before restarting a driver that died while it was starting */

KNOB(restarting, "driver.restart", 1, 0, 1, "restart a driver that has died");
KNOB(hang_ms, "driver.hang_ms", 1000, 100, 600000, "how long a driver that is ready may go without waiting");
KNOB(deadline_ms, "driver.deadline_ms", 90000, 100, 600000,
     "how long a driver may take to start, or to answer a request");
COUNTER(restarts, "driver.restarts", "drivers started again");
COUNTER(hangs, "driver.hangs", "drivers killed for taking too long");

static struct watched {
	struct driver *driver;
	bool is_being_killed, is_cleaned_up;
	uint64_t restart_at;
} watched_drivers[MOST_DRIVERS];
static unsigned watched_count;

/*
 * Returns how the driver has taken too long; or null, if it has not. One that is starting gets longer, since
 * it may be polling a drive that is spinning up.
 */
static const char *find_time_out(const struct driver *driver)
{
	if (driver->state == DRIVER_STARTING)
		return driver_busy_ms(driver) > deadline_ms ? "it did not get ready" : NULL;
	if (driver_busy_ms(driver) > hang_ms)
		return "it has hung";
	return driver->ops->owed_ms(driver) > deadline_ms ? "it did not answer" : NULL;
}

static void watch(struct watched *watched)
{
	const char *reason = watched->is_being_killed ? NULL : find_time_out(watched->driver);

	if (reason) {
		hangs++;
		watched->is_being_killed = true;
		driver_kill(watched->driver, reason);
	}
}

static void clean_up(struct watched *watched)
{
	struct driver *driver = watched->driver;

	/* Stop its DMA first. The channel may fail a request, whose pages can then be reused at once. */
	driver_revoke(driver);
	driver->ops->lost(driver);
	watched->is_cleaned_up = true;
	watched->restart_at = driver->was_ready ? 0 : clock_now() + PAUSE_US;
}

static void check_driver(struct watched *watched)
{
	if (watched->driver->state != DRIVER_DEAD) {
		watch(watched);
		return;
	}
	if (!watched->is_cleaned_up)
		clean_up(watched);
	if (restarting && clock_now() >= watched->restart_at) {
		restarts++;
		watched->is_being_killed = watched->is_cleaned_up = false;
		driver_start(watched->driver);
	}
}

static void run_supervisor(void)
{
	for (uint64_t next_check = 0;;) {
		uint32_t saved = interrupts_save();

		for (unsigned i = 0; i < watched_count; i++)
			check_driver(&watched_drivers[i]);
		interrupts_restore(saved);
		while (next_check <= clock_now())
			next_check += CHECK_INTERVAL_US;
		wait_until(&driver_changed, next_check);
	}
}

static void start_watching(struct driver *driver)
{
	if (watched_count == 0)
		kernel_task_start("supervisor", run_supervisor);
	watched_drivers[watched_count++].driver = driver;
}
#endif

void supervise(struct driver *driver)
{
#ifdef SOLVED_USER_DRIVERS
	start_watching(driver);
#endif
	driver_start(driver);
	while (driver->state == DRIVER_STARTING)
		wait_on(&driver_changed);
}
