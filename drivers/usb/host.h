/*
 * A host controller, as the rest of the driver sees one: the ports of its root hub, and a way to move one
 * buffer at a time to or from one endpoint of one device. uhci.c and ohci.c each provide that.
 */
#pragma once

#include "drivers/hardware.h"
#include "drivers/pci/pci.h"

#define MOST_PACKETS 64 /* in one transfer */
#define LARGEST_PACKET 64
#define PORT_RESET_MS 50

/* The packet identifier (PID) of the token that starts a transaction, as it is on the wire. */
enum token { TOKEN_SETUP = 0x2d, TOKEN_IN = 0x69, TOKEN_OUT = 0xe1 };

struct transfer {
	enum token token;
	uint8_t address, endpoint, packet_size;
	bool toggle;     /* the first packet's data toggle, which alternates so that a duplicate is noticed */
	uint32_t memory; /* physical, and all in one page */
	unsigned length;
};

enum port_state {
	PORT_EMPTY,
	PORT_CHANGED, /* something was plugged in since the last `clear_change` */
	PORT_LOW_SPEED,
	PORT_FULL_SPEED,
};

struct host {
	const struct host_ops *ops;
	const struct pci_device *pci;
	unsigned port_count;
	uint16_t ports_tried; /* a bit for each */

	uint16_t base_port;  /* UHCI */
	uintptr_t registers; /* OHCI */
	void *schedule;      /* a page for what the controller reads and writes by itself */

	struct interrupt_handler handler;
	bool interrupts_arrive; /* the last wait was ended by an interrupt, and not by its time limit */
};

struct host_ops {
	const char *name;

	/* Takes the controller from the BIOS and runs it. Sleeps. Returns null, or else what went wrong. */
	const char *(*start)(struct host *host);
	void (*stop)(struct host *host);
	void (*enable_interrupt)(struct host *host);
	bool (*acknowledge)(struct host *host); /* returns whether it was interrupting */

	/* Each port has one register for status and control. The controllers differ only in its bits. */
	uint32_t (*read_port)(const struct host *host, unsigned port);
	void (*write_port)(const struct host *host, unsigned port, uint32_t value);
	struct {
		uint32_t connected, changed, low_speed; /* to test */
		uint32_t clear_change, disable;         /* to write */
	} port_bits;
	bool (*reset_port)(struct host *host, unsigned port); /* leaves it enabled, or fails; may sleep */

	uint32_t (*frame_number)(const struct host *host);

	/*
	 * After submit(), poll() gives -EINPROGRESS, and at last the bytes moved, -EPIPE for a STALL, or
	 * -EIO. Unless it gave the full length, cancel() must follow, after which the controller no longer
	 * uses the memory.
	 */
	void (*submit)(struct host *host, const struct transfer *transfer);
	int (*poll)(struct host *host, const struct transfer *transfer);
	void (*cancel)(struct host *host);
};

extern const struct host_ops uhci_ops, ohci_ops;

/* Makes a USB 2 controller give all its ports to its UHCI or OHCI companions. Returns like start(). */
const char *ehci_release_ports(const struct pci_device *pci);

/* Maps the registers of a controller that has them in memory, and enables them. Returns like start(). */
const char *host_map_registers(const struct pci_device *pci, uintptr_t *registers);

/* Finds and starts the controllers. Returns how many there are in `*found`. Sleeps. */
unsigned hosts_start(struct host **found);

enum port_state host_port_state(const struct host *host, unsigned port);

/* Spins to the end of the 1 ms frame. A controller caches parts of its schedule, but never beyond a frame. */
void host_await_frame(const struct host *host);

/*
 * Carries out a transfer with the device on `port`, and sleeps meanwhile. Returns the bytes moved, or -EPIPE,
 * -EIO, -ETIMEDOUT, or -ENODEV if the device has been pulled out.
 */
int host_transfer(struct host *host, unsigned port, const struct transfer *transfer, unsigned milliseconds);

/* Spins until `condition` holds, for about this long at most. Its value is whether it does. */
#define SPIN_STEP_US 20
#define SPIN_UNTIL(condition, microseconds)                                                     \
	({                                                                                      \
		for (int left = (microseconds); left > 0 && !(condition); left -= SPIN_STEP_US) \
			hardware_delay(SPIN_STEP_US);                                           \
		(condition);                                                                    \
	})

#define FRAME_LIMIT_US 3000 /* a frame takes 1000, unless the controller has died */
#define HAND_OFF_LIMIT_US 1000000
