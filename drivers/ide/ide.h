/* IDE disks on the two standard channels. */
#pragma once

/* Finds the disks and registers them as hda to hdd. Call from a task, with interrupts on. */
void ide_init(void);
