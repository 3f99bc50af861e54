/* The device table. It is searched only by open and mount, and is short, so it is a list. */
#include "kern/io/device.h"

#include "abi/stat.h"
#include "kern/core/log.h"

struct list devices = LIST_INIT(devices);

/* Block and character devices are numbered separately. */
struct device *device_find(mode_t mode, dev_t number)
{
	list_for_each (struct device, device, &devices, link)
		if (device->number == number && (device->disk ? S_ISBLK(mode) : S_ISCHR(mode)))
			return device;
	return NULL;
}

void device_register(struct device *device)
{
	assert(!device_find(device->disk ? S_IFBLK : S_IFCHR, device->number));
	list_append(&devices, &device->link);
}
