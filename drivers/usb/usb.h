/* USB mass storage: an optional part. The rest of the kernel includes only this header. */
#pragma once

#ifndef WITHOUT_USB

/*
 * If the boot line says usb.enabled=1, takes the USB host controllers from the BIOS and registers the sticks
 * on their ports as sda to sdd. Sleeps. Call it after pci_init().
 */
void usb_init(void);

/* Before a restart, with interrupts masked: stops the controllers. */
void usb_stop(void);

#else

static inline void usb_init(void)
{
}

static inline void usb_stop(void)
{
}

#endif
