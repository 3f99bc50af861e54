/* The devices that have no hardware behind them. */
#pragma once

/* Registers /dev/null, zero, random and urandom. */
void mem_devices_init(void);
