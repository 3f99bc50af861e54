/*
 * Lab 7: the channel to the IDE driver's process. It is a proxy: to the disk layer, this file is the driver.
 *
 * It takes one request at a time, and holds it until a valid reply has come. The mailbox has only a copy, so
 * whatever becomes of the process, its next incarnation can be given the request again. That is safe because
 * disk requests are idempotent: to read or write the same sectors twice has the effect of doing it once,
 * provided that no later request has started meanwhile.
 */
#include "drivers/usermode/disk_protocol.h"
#include "drivers/usermode/driver.h"
#include "drivers/usermode/usermode.h"
#include "kern/core/clock.h"
#include "kern/core/log.h"
#include "kern/lib/string.h"

extern const struct program_header ide_program;

KNOB(wanted, "driver.user_ide", 0, 0, 1, "at boot: run the IDE driver as a process");

#ifdef SOLVED_USER_DRIVERS
#define MOST_FAILURES 5 /* of the driver with one request; then the request itself is the likely cause */

#define COMMAND_PORTS 8
#define CLASS_STORAGE 1
#define SUBCLASS_IDE 1
#define INTERFACE_BUS_MASTER 0x80
#define INTERFACE_NATIVE 0x01 /* its first channel is not at the standard ports */
#define BUS_MASTER_REGISTER 4
#define BUS_MASTER_PORTS 16

COUNTER(reissued, "driver.reissued", "disk requests given again to a driver's next incarnation");
COUNTER(abandoned, "driver.abandoned", "disk requests failed because their driver kept failing");
COUNTER(bad_replies, "driver.bad_replies", "calls of the IDE driver's that made no sense");

static struct driver ide;

static struct unit {
	struct disk_drive drive;
	const char *name;
	dev_t number;
	uint32_t sectors; /* 0 if there is no such drive */
	bool is_attached;
	bool is_present; /* this incarnation of the driver has found it too */
	char model[DISK_MODEL_SIZE];
} units[DISK_UNITS] = {
	{ .name = "hda", .number = makedev(3, 0) },
	{ .name = "hdb", .number = makedev(3, 64) },
	{ .name = "hdc", .number = makedev(22, 0) },
	{ .name = "hdd", .number = makedev(22, 64) },
};
static bool units_are_known;

/* All used with interrupts masked. */
static struct held {
	struct disk_request *request; /* or null */
	struct unit *unit;
	unsigned failures;
	bool is_posted; /* to this incarnation of the driver */
	bool was_posted;
	uint32_t posted_at; /* in ticks */
} held;
static uint32_t tag; /* of the last request that was posted */

/* Holds the next request of any drive, round robin. Returns false if there is none. */
static bool take_request(void)
{
	static unsigned next_unit;

	for (unsigned tried = 0; tried < DISK_UNITS; tried++) {
		struct unit *unit = &units[next_unit++ % DISK_UNITS];
		struct disk_request *request = unit->is_attached ? disk_next_request(&unit->drive) : NULL;

		if (request) {
			held = (struct held){ .request = request, .unit = unit };
			return true;
		}
	}
	return false;
}

/* Puts the held request in the mailbox, lends its pages, and wakes the driver. */
static void post(void)
{
	const struct disk_request *request = held.request;
	struct disk_message *message = (struct disk_message *)ide.mailbox->channel;

	message->tag = ++tag;
	message->unit = held.unit - units;
	message->operation = request->operation;
	message->drive_sector = request->drive_sector;
	message->sector_count = request->sector_count;
	message->segment_count = request->operation == DISK_FLUSH ? 0 : request->segment_count;
	for (unsigned i = 0; i < message->segment_count; i++) {
		message->segments[i].offset = request->segments[i].offset;
		message->segments[i].length = request->segments[i].length;
		driver_lend(&ide, request->segments[i].page, request->operation == DISK_READ);
	}
	message->is_posted = true;

	reissued += held.was_posted;
	held.is_posted = held.was_posted = true;
	held.posted_at = clock_ticks;
	driver_notify(&ide);
}

/* Completes the held request. `held` is cleared first, since completing it may submit another at once. */
static void finish(int error)
{
	struct disk_request *request = held.request;

	driver_take_back(&ide);
	held = (struct held){ 0 };
	disk_complete(request, error);
}

/*
 * Posts a request, if there is one and the driver is free. A request is held even while the driver is dead,
 * so that failures to start count against it, and it fails in the end where it would otherwise wait for ever.
 */
static void advance(void)
{
	while (!held.is_posted && (held.request || take_request()) && ide.state == DRIVER_READY) {
		if (held.unit->is_present)
			post();
		else
			finish(-EIO);
	}
}

static void start(struct disk_drive *drive)
{
	(void)drive;
	advance();
}

static bool take_reply(uint32_t reply_tag, int error, uint32_t sectors)
{
	if (!held.is_posted || reply_tag != tag)
		return false;
	if (error != 0 && error != -EIO)
		return false;
	if (error == 0 && sectors != held.request->sector_count)
		return false;
	finish(error);
	advance();
	return true;
}

/* A drive of another size is another drive, and must not be given the old one's requests. */
static bool take_drive(uint32_t index, uint32_t sectors, const char *model)
{
	if (ide.state != DRIVER_STARTING || index >= DISK_UNITS || sectors == 0 || !model)
		return false;

	struct unit *unit = &units[index];
	if (!units_are_known) {
		unit->sectors = sectors;
		memcpy(unit->model, model, DISK_MODEL_SIZE - 1);
	}
	unit->is_present = sectors == unit->sectors;
	return true;
}

static int call(struct driver *driver, uint32_t number, const uint32_t arguments[3])
{
	bool is_valid = false;

	if (number == CALL_DISK_REPLY)
		is_valid = take_reply(arguments[0], arguments[1], arguments[2]);
	else if (number == CALL_DISK_FOUND)
		is_valid = take_drive(arguments[0], arguments[1],
		                      driver_memory(driver, arguments[2], DISK_MODEL_SIZE));
	if (!is_valid) {
		bad_replies++;
		driver_kill(driver, "what it said made no sense");
	}
	return 0;
}

static void grant_channel(struct driver *driver, uint16_t base_port, uint16_t control_port, unsigned irq)
{
	driver_grant_ports(driver, base_port, COMMAND_PORTS);
	driver_grant_ports(driver, control_port, 1);
	driver_grant_interrupt(driver, irq);
}

static bool is_our_controller(const struct pci_device *device)
{
	return device->class == CLASS_STORAGE && device->subclass == SUBCLASS_IDE &&
	       (device->interface & (INTERFACE_BUS_MASTER | INTERFACE_NATIVE)) == INTERFACE_BUS_MASTER;
}

static void grant(struct driver *driver)
{
	grant_channel(driver, 0x1F0, 0x3F6, 14);
	grant_channel(driver, 0x170, 0x376, 15);
	for (const struct pci_device *device = pci_devices; device < pci_devices + pci_device_count;
	     device++) {
		if (is_our_controller(device)) {
			uint16_t base = pci_port_base(device, BUS_MASTER_REGISTER);

			driver_grant_device(driver, device);
			if (base)
				driver_grant_ports(driver, base, BUS_MASTER_PORTS);
			break;
		}
	}
}

static void ready(struct driver *driver)
{
	(void)driver;
	advance();
}

static uint32_t owed_ms(const struct driver *driver)
{
	(void)driver;
	return held.is_posted ? (clock_ticks - held.posted_at) * (MICROSECONDS_PER_TICK / 1000) : 0;
}

static void lost(struct driver *driver)
{
	for (unsigned i = 0; i < DISK_UNITS; i++)
		units[i].is_present = false;
	driver_take_back(driver);
	held.is_posted = false;
	if (held.request && !driver->was_killed && ++held.failures == MOST_FAILURES) {
		log_printf("%s: giving up a request, as its driver keeps failing\n", held.unit->name);
		abandoned++;
		finish(-EIO);
		advance();
	}
}

static struct driver ide = {
	.name = "ide",
	.program = &ide_program,
	.ops = &(const struct driver_ops){ grant, ready, call, owed_ms, lost },
};

bool user_ide_init(void)
{
	if (!wanted)
		return false;
	driver_create(&ide);
	supervise(&ide);
	units_are_known = true;

	/* disk_attach() reads the partition table, so it must wait until the driver is ready. */
	for (struct unit *unit = units; unit < units + DISK_UNITS; unit++) {
		if (unit->sectors > 0) {
			unit->drive.start = start;
			unit->drive.model = unit->model;
			unit->is_attached = true;
			disk_attach(&unit->drive, unit->name, unit->number, unit->sectors);
		}
	}
	return true;
}
#else
bool user_ide_init(void)
{
	if (wanted)
		log_printf("ide: running in user mode needs lab 7, so the driver stays in the kernel\n");
	return false;
}
#endif
