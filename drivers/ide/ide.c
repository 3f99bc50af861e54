/*
 * The IDE driver. probe.c finds the drives, command.c carries out one command, dma.c works the bus master for
 * it, and this file decides which command comes next: it turns requests into commands, and failures into
 * retries.
 *
 * One command runs at a time across both channels, since some controllers corrupt data otherwise. The driver
 * never sleeps. A new request, an interrupt and the timer all just call run(), which does what can be done
 * now and returns.
 *
 * Nothing remembers a plan. Each command is chosen afresh from what is still missing: a reset, then the
 * drive's settings, then a trial of DMA, then the rest of the request. So recovery takes the same path as the
 * first request.
 */
#include "drivers/ide/ide.h"

#include "drivers/ide/drive.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define MAX_ATTEMPTS 4
#define POLL_MS 10      /* how often we look when no interrupt is due */
#define WATCHDOG_MS 100 /* and when one is */

enum { DMA_NEVER, DMA_WHERE_SAFE, DMA_WHERE_POSSIBLE };

KNOB(dma_policy, "ide.dma", DMA_WHERE_SAFE, DMA_NEVER, DMA_WHERE_POSSIBLE,
     "0: PIO only; 1: DMA for drives that the BIOS set up for it; 2: for all that offer it");
KNOB(force_chs, "ide.force_chs", 0, 0, 1,
     "address sectors by cylinder, head and sector wherever that can reach");
KNOB(multiple_limit, "ide.multiple", 16, 1, ATA_MAX_COUNT, "most sectors to move per interrupt");
COUNTER(interrupts, "ide.interrupts", "interrupts from IDE channels");
COUNTER(lost_interrupts, "ide.lost_interrupts",
        "times that a drive was found waiting without having interrupted");
COUNTER(chs_commands, "ide.chs_commands", "transfers addressed by cylinder, head and sector");
COUNTER(dma_errors, "ide.dma_errors", "drives that went back to PIO because DMA failed");
COUNTER(retries, "ide.retries", "commands that failed and were tried again");
COUNTER(resets, "ide.resets", "channel resets after an error");

static struct channel channels[] = {
	{ .base_port = 0x1F0, .control_port = 0x3F6, .irq = 14 },
	{ .base_port = 0x170, .control_port = 0x376, .irq = 15 },
};

static struct drive drives[] = {
	{ .name = "hda", .number = makedev(3, 0), .channel = &channels[0] },
	{ .name = "hdb", .number = makedev(3, 64), .channel = &channels[0], .is_slave = true },
	{ .name = "hdc", .number = makedev(22, 0), .channel = &channels[1] },
	{ .name = "hdd", .number = makedev(22, 64), .channel = &channels[1], .is_slave = true },
};

/* The request being served. All that follows is used with interrupts masked. */
static struct job {
	struct disk_request *request; /* null when idle */
	struct drive *drive;
	uint32_t sectors_done;
	struct disk_cursor data; /* just past those sectors */
	unsigned failures;       /* since the last progress */
	bool one_by_one;         /* after an error, to find the very sector */
} job;

static struct command command;
static bool command_active;
static struct timer timer;
static unsigned timer_milliseconds;

/* The drives take turns. */
static bool take_request(void)
{
	static unsigned turn;

	for (unsigned tried = 0; tried < ARRAY_SIZE(drives); tried++) {
		struct drive *drive = &drives[turn++ % ARRAY_SIZE(drives)];
		struct disk_request *request =
		        drive->generic.start ? disk_next_request(&drive->generic) : NULL;

		if (request) {
			job = (struct job){ .request = request,
				            .drive = drive,
				            .data.segment = request->segments };
			return true;
		}
	}
	return false;
}

static void finish_request(int error)
{
	struct disk_request *request = job.request;

	job.request = NULL;
	disk_complete(request, error);
}

/* The largest power of two that both the drive and the knob allow. */
static unsigned best_multiple(const struct drive *drive)
{
	unsigned multiple = MIN(drive->max_multiple, multiple_limit);

	while (multiple & (multiple - 1))
		multiple &= multiple - 1;
	return MAX(multiple, 1);
}

/* Prepares a command for a setting that the drive lacks, if there is one. */
static bool prepare_setting(struct drive *drive)
{
	struct drive_settings *settings = &drive->settings;

	if (settings->resets != drive->channel->resets)
		*settings = (struct drive_settings){ .resets = drive->channel->resets, .multiple = 1 };

	if (!settings->geometry_set && drive->chs_sectors > 0) {
		/* First, or an old drive may use another geometry and silently give the wrong sectors. */
		command.code = COMMAND_SET_GEOMETRY;
		command.count = drive->sectors_per_track;
		command.device = drive->heads - 1;
	} else if (!settings->cache_set && !drive->promises_flush) {
		/* A cache that cannot be flushed would reorder the filesystem's writes. */
		command.code = COMMAND_SET_FEATURES;
		command.features = FEATURE_WRITE_CACHE_OFF;
	} else if (best_multiple(drive) > 1 && settings->multiple != best_multiple(drive)) {
		command.code = COMMAND_SET_MULTIPLE;
		command.count = best_multiple(drive);
	}
	return command.code != 0;
}

static void set_address(const struct drive *drive, uint32_t sector)
{
	uint32_t address = sector;

	if (!drive->has_lba || (force_chs && sector + command.count <= drive->chs_sectors)) {
		uint32_t track = sector / drive->sectors_per_track;
		uint32_t head = track % drive->heads, cylinder = track / drive->heads;

		address = head << 24 | cylinder << 8 | (sector % drive->sectors_per_track + 1);
		chs_commands++;
	} else {
		command.device = DEVICE_LBA;
	}
	command.address[0] = address;
	command.address[1] = address >> 8;
	command.address[2] = address >> 16;
	command.device |= address >> 24;
}

/* Timings differ from chipset to chipset and we set none, so DMA is safe only where the BIOS has. */
static bool wants_dma(const struct drive *drive)
{
	if (!drive->channel->dma_port || !drive->has_dma || drive->dma_failed || job.one_by_one)
		return false;
	return dma_policy == DMA_WHERE_POSSIBLE ||
	       (dma_policy == DMA_WHERE_SAFE && drive->bios_used_dma && drive->has_dma_mode);
}

/* A drive may offer DMA over wires that are not there. So first we read sector 0 both ways, and compare. */
static void prepare_trial(const struct drive *drive)
{
	command.by_dma = drive->settings.trial == DMA_SAMPLE_READ;
	command.code = command.by_dma ? COMMAND_READ_DMA : COMMAND_READ;
	command.direction = DATA_IN;
	command.count = command.sectors_left = command.sectors_per_block = 1;
	command.sample = dma_sample(command.by_dma);
	set_address(drive, 0);
}

static void prepare_transfer(const struct drive *drive, const struct disk_request *request)
{
	unsigned count = job.one_by_one ? 1 : MIN(request->sector_count - job.sectors_done, ATA_MAX_COUNT);
	unsigned multiple = job.one_by_one ? 1 : best_multiple(drive);
	bool reading = request->operation == DISK_READ;

	command.by_dma = wants_dma(drive);
	if (command.by_dma)
		command.code = reading ? COMMAND_READ_DMA : COMMAND_WRITE_DMA;
	else if (multiple > 1)
		command.code = reading ? COMMAND_READ_MULTIPLE : COMMAND_WRITE_MULTIPLE;
	else
		command.code = reading ? COMMAND_READ : COMMAND_WRITE;
	command.direction = reading ? DATA_IN : DATA_OUT;
	command.count = command.sectors_left = count;
	command.sectors_per_block = multiple;
	command.data = job.data;
	set_address(drive, request->drive_sector + job.sectors_done);
}

static void prepare_command(void)
{
	struct drive *drive = job.drive;
	struct channel *channel = drive->channel;

	command = (struct command){ .drive = drive, .phase = PHASE_READY, .milliseconds_left = ATA_READY_MS };
	if (channel->needs_reset) {
		resets++;
		channel_reset(channel, CONTROL_ALWAYS);
		command.phase = PHASE_RESET;
		command.milliseconds_left = ATA_SPIN_UP_MS;
	} else if (drive->hung) {
		/*
		 * It has had its time. One look, so that a queue of requests does not wait for it again and
		 * again.
		 */
		command.phase = PHASE_RESET;
		command.milliseconds_left = 0;
	} else if (!prepare_setting(drive)) {
		if (job.request->operation == DISK_FLUSH)
			command.code = COMMAND_FLUSH_CACHE;
		else if (drive->settings.trial != DMA_PROVEN && wants_dma(drive))
			prepare_trial(drive);
		else
			prepare_transfer(drive, job.request);
	}
}

/* Records a command that was done or refused. Returns false if that counts as a failure. */
static bool note_answer(struct drive *drive, bool done)
{
	if (command.phase == PHASE_RESET)
		return true;

	switch (command.code) {
	case COMMAND_SET_GEOMETRY:
		drive->settings.geometry_set = true;
		return true;
	case COMMAND_SET_FEATURES:
		drive->settings.cache_set = true;
		return true;
	case COMMAND_SET_MULTIPLE:
		if (done)
			drive->settings.multiple = command.count;
		else
			drive->max_multiple = 1;
		return true;
	case COMMAND_FLUSH_CACHE:
		/* Worth asking of a drive that never promised it, but then a refusal is no error. */
		if (!done && drive->promises_flush)
			return false;
		finish_request(0);
		return true;
	default:
		if (!done)
			return false;
		job.sectors_done += command.count;
		job.data = command.data;
		job.failures = 0;
		if (job.sectors_done == job.request->sector_count)
			finish_request(0);
		return true;
	}
}

static void note_failure(struct drive *drive, enum outcome outcome)
{
	const char *cause = outcome == OUTCOME_TIMED_OUT ? "no answer" : "error";

	if (outcome != OUTCOME_HUNG && ++job.failures < MAX_ATTEMPTS) {
		retries++;
		job.one_by_one = true;
		return;
	}
	if (outcome == OUTCOME_HUNG) {
		if (!drive->hung)
			log_printf("%s: not ready even after a reset\n", drive->name);
	} else if (job.request->operation == DISK_FLUSH) {
		log_printf("%s: %s flushing the cache\n", drive->name, cause);
	} else {
		log_printf("%s: %s %s sector %u\n", drive->name, cause,
		           job.request->operation == DISK_READ ? "reading" : "writing",
		           job.request->drive_sector + job.sectors_done);
	}
	finish_request(-EIO);
}

/* The request loses none of its attempts by this: it simply goes on by PIO. */
static void abandon_dma(struct drive *drive, const char *cause)
{
	log_printf("%s: DMA %s; using PIO from now on\n", drive->name, cause);
	drive->dma_failed = true;
	dma_errors++;
}

static void note_trial(struct drive *drive)
{
	if (!command.by_dma) {
		drive->settings.trial = DMA_SAMPLE_READ;
	} else if (dma_samples_agree()) {
		drive->settings.trial = DMA_PROVEN;
		log_printf("%s: using DMA\n", drive->name);
	} else {
		abandon_dma(drive, "reads wrong data");
	}
}

static void conclude_command(enum outcome outcome)
{
	struct drive *drive = job.drive;
	bool answered = outcome == OUTCOME_DONE || outcome == OUTCOME_REFUSED;

	if (outcome != OUTCOME_DONE && command.by_dma)
		abandon_dma(drive, outcome == OUTCOME_TIMED_OUT ? "timed out" : "failed");
	else if (outcome != OUTCOME_DONE && command.sample)
		abandon_dma(drive, "cannot be tried, as sector 0 is unreadable");
	else if (command.sample)
		note_trial(drive);
	else if (!answered || !note_answer(drive, outcome == OUTCOME_DONE))
		note_failure(drive, outcome);
	drive->hung = outcome == OUTCOME_HUNG;
}

static void run(void)
{
	static bool running; /* a request's `done` may submit another, which this loop will find */

	if (running)
		return;
	running = true;
	while (job.request || take_request()) {
		enum outcome outcome;

		if (!command_active)
			prepare_command();
		outcome = command_advance(&command);
		command_active = outcome == OUTCOME_WAITING;
		if (command_active)
			break;
		conclude_command(outcome);
	}
	running = false;

	timer_milliseconds = command.phase == PHASE_INTERRUPT ? WATCHDOG_MS : POLL_MS;
	if (command_active)
		timer_start(&timer, timer_milliseconds);
	else
		timer_cancel(&timer);
}

static void start(struct disk_drive *unused)
{
	(void)unused;
	if (!command_active)
		run();
}

static void handle_interrupt(struct interrupt_handler *handler)
{
	const struct channel *channel = container_of(handler, struct channel, handler);

	interrupts++;
	if (command_active && job.drive->channel == channel)
		run();
	else
		channel_read(channel, ATA_STATUS);
}

static void handle_timer(struct timer *unused)
{
	(void)unused;
	command.milliseconds_left -= timer_milliseconds;
	if (command.phase == PHASE_INTERRUPT && command_needs_attention(&command))
		lost_interrupts++;
	run();
}

static void start_channel(struct channel *channel, struct drive pair[2])
{
	channel_probe(channel, pair);
	if (pair[0].sectors == 0 && pair[1].sectors == 0)
		return;
	channel->handler.handle = handle_interrupt;
	hardware_attach(channel->irq, &channel->handler);
	hardware_write(channel->control_port, CONTROL_ALWAYS);

	for (struct drive *drive = pair; drive < pair + 2; drive++) {
		if (drive->sectors > 0) {
			drive->generic.start = start;
			drive->generic.model = drive->model;
			disk_attach(&drive->generic, drive->name, drive->number, drive->sectors);
		}
	}
}

void ide_init(void)
{
	timer_init(&timer, handle_timer);
	for (unsigned i = 0; i < ARRAY_SIZE(channels); i++)
		dma_init(&channels[i], &drives[2 * i], bus_master_find(i));
	for (unsigned i = 0; i < ARRAY_SIZE(channels); i++)
		start_channel(&channels[i], &drives[2 * i]);
}
