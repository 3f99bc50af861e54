# The disk for emulators: one kernel, and no menu. Its files are gathered in build/root/;
# tools/metrix adds the kernel, GRUB and the devices, and makes the filesystem.

DISK := $(OUT)/disk.img
ROOT := $(BUILD)/root
ETC_FILES := $(wildcard user/etc/*)
ROOT_FILES := $(PROGRAMS) $(SCRIPTS) $(ETC_FILES)
$(eval $(call stamp,$(USER_OUT)/root-files,ROOT_FILES))

$(ROOT).done: $(ROOT_FILES) $(USER_OUT)/root-files
	$(Q)rm -rf $(ROOT) && mkdir -p $(ROOT)/bin $(ROOT)/etc
	$(Q)cp $(PROGRAMS) $(SCRIPTS) $(ROOT)/bin/
	$(Q)$(STRIP) -R .comment $(addprefix $(ROOT)/bin/,$(notdir $(PROGRAMS)))
	$(Q)[ ! -f $(ROOT)/bin/test ] || { cd $(ROOT)/bin && { ln test '[' 2>/dev/null || cp test '['; }; }
	$(Q)for file in $(ETC_FILES); do tr -d '\r' <$$file >$(ROOT)/$${file#user/} || exit; done
	$(Q)echo >$@

$(KERNEL_OUT)/stripped.elf: $(KERNEL)
	$(Q)$(STRIP) $< -o $@

.PHONY: disk
disk: $(DISK) ## build only build/disk.img, which is what the emulators need

DISK_PARTS := $(KERNEL_OUT)/stripped.elf $(ROOT).done \
	$(wildcard $(addprefix tools/metrixlib/,*.py files/*.py images/*.py ufs/*.py))
# Every run starts from this disk, so one that somebody has booted and written to is out of date as well.
$(DISK): $(DISK_PARTS) boot/grub.cfg $(if $(shell find $(DISK) -newer $(DISK).done 2>/dev/null),FORCE)
	$(Q)$(METRIX) image --kernel $< --root $(ROOT) $@
	$(Q)touch -r $@ $@.done

.PHONY: rescue-images
clean: $(if $(wildcard $(BUILD)/*.img $(BUILD)/*/*.img),rescue-images)
rescue-images:
	@$(METRIX) rescue
