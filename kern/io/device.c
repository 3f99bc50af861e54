/* The device table. It is searched only by open and mount, and is short, so it is a list. */
#include "kern/io/device.h"

#include "kern/core/log.h"

struct list devices = LIST_INIT(devices);

/* Block and character devices are numbered separately. */
static struct device *find(dev_t number, bool block)
{
	list_for_each (struct device, device, &devices, link)
		if (device->number == number && (device->disk != NULL) == block)
			return device;
	return NULL;
}

void device_register(struct device *device)
{
	assert(!find(device->number, device->disk != NULL));
	list_append(&devices, &device->link);
}

struct device *device_find_character(dev_t number)
{
	return find(number, false);
}

struct device *device_find_block(dev_t number)
{
	return find(number, true);
}
