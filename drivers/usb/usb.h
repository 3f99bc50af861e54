/* USB sticks. */
#pragma once

/*
 * If the boot line says usb.enabled=1, takes the USB controllers from the BIOS and registers the sticks on
 * their ports as sda to sdd. Call from a task, after pci_init().
 */
void usb_init(void);
