/* The real-time clock's periodic interrupt, which samples the profile: it is not in step with the tick. */
#include "arch/x86/pit.h"
#include "arch/x86/port.h"
#include "kern/observe/profile/internal.h"

enum { STATUS = 10, FORMAT = 11, CAUSE = 12 };

#define STATUS_RATE 0x0f /* n gives 65536 >> n interrupts a second */
#define FORMAT_PERIODIC 0x40
#define CAUSE_PERIODIC 0x40
#define BIOS_RATE 1024 /* its delays count on finding this after a reboot */

static void change_register(uint8_t index, uint8_t field, uint8_t value)
{
	uint8_t others = rtc_read_register(index) & ~field;

	outb(RTC_INDEX_PORT, index);
	port_pause();
	outb(RTC_DATA_PORT, others | value);
}

void rtc_start_interrupts(uint32_t rate)
{
	change_register(STATUS, STATUS_RATE, 16 - __builtin_ctz(rate));
	rtc_acknowledge();
	change_register(FORMAT, FORMAT_PERIODIC, FORMAT_PERIODIC);
}

void rtc_stop_interrupts(void)
{
	change_register(FORMAT, FORMAT_PERIODIC, 0);
	change_register(STATUS, STATUS_RATE, 16 - __builtin_ctz(BIOS_RATE));
	rtc_acknowledge();
}

bool rtc_acknowledge(void)
{
	return rtc_read_register(CAUSE) & CAUSE_PERIODIC;
}
