/* The registers and commands of an ATA drive, and of its controller's bus master. */
#pragma once

/* Offsets from a channel's base port. Some are one register when read and another when written. */
#define ATA_DATA 0
#define ATA_ERROR 1
#define ATA_FEATURES 1
#define ATA_COUNT 2
#define ATA_ADDRESS_LOW 3    /* in CHS: the sector */
#define ATA_ADDRESS_MIDDLE 4 /* in CHS: the cylinder's low byte */
#define ATA_ADDRESS_HIGH 5   /* in CHS: its high byte */
#define ATA_DEVICE 6         /* the low four bits are the head, or the top of an LBA */
#define ATA_STATUS 7         /* reading it acknowledges the interrupt */
#define ATA_COMMAND 7

#define DEVICE_ALWAYS 0xA0
#define DEVICE_SLAVE 0x10
#define DEVICE_LBA 0x40

#define STATUS_BUSY 0x80 /* while set, the other bits mean nothing */
#define STATUS_READY 0x40
#define STATUS_FAULT 0x20
#define STATUS_DATA_REQUEST 0x08
#define STATUS_ERROR 0x01
#define STATUS_FLOATING 0xFF /* nothing drives the bus */

#define ERROR_ABORTED 0x04 /* a drive that refuses a command may set other bits too */

/* Written to the control port. Reading that gives the status, and acknowledges nothing. */
#define CONTROL_ALWAYS 0x08
#define CONTROL_RESET 0x04
#define CONTROL_NO_INTERRUPT 0x02

#define COMMAND_READ 0x20
#define COMMAND_WRITE 0x30
#define COMMAND_SET_GEOMETRY 0x91
#define COMMAND_READ_MULTIPLE 0xC4
#define COMMAND_WRITE_MULTIPLE 0xC5
#define COMMAND_SET_MULTIPLE 0xC6
#define COMMAND_READ_DMA 0xC8
#define COMMAND_WRITE_DMA 0xCA
#define COMMAND_FLUSH_CACHE 0xE7
#define COMMAND_IDENTIFY 0xEC
#define COMMAND_SET_FEATURES 0xEF

#define FEATURE_SPIN_UP 0x07
#define FEATURE_WRITE_CACHE_OFF 0x82

/* The bus master's registers, as offsets from a channel's DMA port, each with its bits. */
#define DMA_COMMAND 0
#define DMA_START 0x01
#define DMA_TO_MEMORY 0x08
#define DMA_STATUS 2
#define DMA_ACTIVE 0x01
#define DMA_ERROR 0x02         /* writing a 1 clears this bit, and likewise the next */
#define DMA_INTERRUPT 0x04     /* the drive has interrupted, and all that it sent is in memory */
#define DMA_MASTER_SET_UP 0x20 /* set by the BIOS, and to be written back unchanged */
#define DMA_SLAVE_SET_UP 0x40
#define DMA_PRD_TABLE 4

#define ATA_SECTOR_WORDS 256
#define ATA_MAX_HEADS 16
#define ATA_MAX_SECTORS_PER_TRACK 255
#define ATA_LBA28_SECTORS 0x0FFFFFFFu
#define ATA_MAX_COUNT 128 /* 256 is legal, but some old drives mishandle it */

#define ATA_SETTLE_US 1 /* the status is stale for 400 ns after we act */
#define ATA_RESET_PULSE_US 20
#define ATA_RESET_SETTLE_US 2000
#define ATA_READY_MS 5000
#define ATA_SPIN_UP_MS 31000
#define ATA_FLUSH_MS 60000
