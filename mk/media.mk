# What real PCs boot from; see docs/hardware.md. Running, testing and grading need none of it.

include mk/multicall.mk

IMAGE := $(OUT)/metrix.img
SYSLINUX_IMAGE := $(OUT)/metrix-syslinux.img
MEDIA := $(IMAGE) $(OUT)/metrix.iso $(OUT)/metrix-floppy.img

# Results are labelled with the commit. Asking git takes time, so only the goals that need it do.
ifneq ($(filter all usb 86box syslinux $(MEDIA) $(SYSLINUX_IMAGE),$(or $(MAKECMDGOALS),all)),)
MENU_SETTINGS := $(ENTRY) $(shell git describe --always --dirty --abbrev=12 '--exclude=*' 2>/dev/null)
$(eval $(call stamp,$(OUT)/menu-settings,MENU_SETTINGS))
endif

# The other stages' kernels have the same sources as this one, so they are out of date only when it was.
MEDIA_PARTS := $(DISK_PARTS) $(MULTICALL) $(OUT)/menu-settings $(wildcard boot/*.cfg labs/begun.txt) \
	tools/metrixlib/commands/media.py
make_media = $(Q)$(METRIX) media --kernel $< --stage $(KERNEL_STAGE) --root $(ROOT) \
	$(if $(filter $(BUILD),$(OUT)),--others) $(if $(ENTRY),--entry '$(ENTRY)') $1 $(OUT)

# A pattern with several targets makes them all at once, even in a make older than 4.3.
$(subst .i,%i,$(MEDIA)): $(MEDIA_PARTS)
	$(call make_media)

$(SYSLINUX_IMAGE): $(MEDIA_PARTS)
	@$(INSTALL) syslinux
	$(call make_media,--syslinux)

.PHONY: syslinux usb 86box
syslinux: $(SYSLINUX_IMAGE) ## build the stick with SYSLINUX, for a PC on which GRUB fails

USB_IMAGE := $(if $(DEVICE),$(if $(PUT),,$(if $(call switch,SYSLINUX),$(SYSLINUX_IMAGE),$(IMAGE))))
usb: $(USB_IMAGE) ## write the image to DEVICE=/dev/sdX; or with PUT=program, only add that
	$(call require,DEVICE,/dev/sdX)
	@set -f; set --; for program in $$PUT; do set -- "$$@" "--put=$$program"; done; \
		$(METRIX) usb $(if $<,--image $<) "$$@" -- "$$DEVICE"

86box: $(IMAGE) ## write 86box/, a 486DX2/66 for the emulator 86Box
	@$(METRIX) 86box --image $<
