/* The devices that have no hardware behind them. */
#pragma once

/* /dev/null, zero, random and urandom; and those below. */
void mem_devices_init(void);

/* /dev/kstat, procs, mounts, klog and hardware. */
void report_devices_init(void);

/* /dev/diskwatch. */
void disk_watch_init(void);
