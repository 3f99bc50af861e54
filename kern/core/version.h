/* Which Metrix this is. The build defines METRIX_STAGE, the number of labs that are solved. */
#pragma once

#define METRIX_RELEASE "0.1"

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)
#define METRIX_STAGE_TEXT QUOTE_VALUE(METRIX_STAGE)

extern const char *version_commit; /* from the boot option commit=, or empty */
