# The labs' measurements. Each labs/NN-name/measure.c becomes part of /bin/measure.

MEASURE_SOURCES := $(sort $(wildcard labs/*/measure.c))
$(eval $(call stamp,$(USER_OUT)/measure-sources,MEASURE_SOURCES))

$(BUILD)/user/bin/measure: $(call user_objects,$(MEASURE_SOURCES)) $(USER_OUT)/measure-sources

.PHONY: measure
measure: ## with LAB=n, measure that lab before and after, in an emulator
	@[ -n "$$LAB" ] || { echo 'Say which lab: make measure LAB=1' >&2; exit 2; }
	@$(METRIX) measure -- "$$LAB"

-include $(patsubst %.o,%.d,$(call user_objects,$(MEASURE_SOURCES)))
