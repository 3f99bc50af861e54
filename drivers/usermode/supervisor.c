/*
 * Lab 7: the supervisor, a kernel task that restarts drivers. It hears at once of one that has died. Ten
 * times a second it looks for one that has hung, and kills it. So there is only one way to recover:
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
#define LOOK_US 100000
#define PAUSE_US 100000 /* before starting one that did not get as far as being ready */

KNOB(restarting, "driver.restart", 1, 0, 1, "restart a driver that has died");
KNOB(hang_ms, "driver.hang_ms", 1000, 100, 600000, "how long a driver that is ready may go without waiting");
KNOB(deadline_ms, "driver.deadline_ms", 90000, 100, 600000,
     "how long a driver may take to start, or to answer a request");
COUNTER(restarts, "driver.restarts", "drivers started again");
COUNTER(hangs, "driver.hangs", "drivers killed for taking too long");

static struct ward {
	struct driver *driver;
	bool is_condemned, is_buried;
	uint64_t restart_at;
} wards[MOST_DRIVERS];
static unsigned ward_count;

/* A probe polls, perhaps for a drive that is spinning up, so a driver that is starting gets longer. */
static const char *find_symptom(const struct driver *driver)
{
	if (driver->state == DRIVER_STARTING)
		return driver_busy_ms(driver) > deadline_ms ? "it did not get ready" : NULL;
	if (driver_busy_ms(driver) > hang_ms)
		return "it has hung";
	return driver->ops->owed_ms(driver) > deadline_ms ? "it did not answer" : NULL;
}

static void watch(struct ward *ward)
{
	const char *symptom = ward->is_condemned ? NULL : find_symptom(ward->driver);

	if (symptom) {
		hangs++;
		ward->is_condemned = true;
		driver_kill(ward->driver, symptom);
	}
}

static void bury(struct ward *ward)
{
	struct driver *driver = ward->driver;

	/* In this order: once the channel fails a request, its pages are anybody's. */
	driver_revoke(driver);
	driver->ops->lost(driver);
	ward->is_buried = true;
	ward->restart_at = driver->was_ready ? 0 : clock_now() + PAUSE_US;
}

static void look_after(struct ward *ward)
{
	if (ward->driver->state != DRIVER_DEAD) {
		watch(ward);
		return;
	}
	if (!ward->is_buried)
		bury(ward);
	if (restarting && clock_now() >= ward->restart_at) {
		restarts++;
		ward->is_condemned = ward->is_buried = false;
		driver_start(ward->driver);
	}
}

static void run_supervisor(void)
{
	for (uint64_t next_look = 0;;) {
		uint32_t saved = interrupts_save();

		for (unsigned i = 0; i < ward_count; i++)
			look_after(&wards[i]);
		interrupts_restore(saved);
		while (next_look <= clock_now())
			next_look += LOOK_US;
		wait_until(&driver_changed, next_look);
	}
}

static void adopt(struct driver *driver)
{
	static struct task task;

	if (ward_count == 0)
		kernel_task_start(&task, "supervisor", run_supervisor);
	wards[ward_count++].driver = driver;
}
#endif

void supervise(struct driver *driver)
{
#ifdef SOLVED_USER_DRIVERS
	adopt(driver);
#endif
	driver_start(driver);
	while (driver->state == DRIVER_STARTING)
		wait_on(&driver_changed);
}
