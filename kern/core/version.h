/* Which Metrix this is. The build defines METRIX_STAGE, the number of labs that are solved. */
#pragma once

/* Handouts, submissions and solution packs record this. Work is graded only by the release that it came from.
 */
#define METRIX_RELEASE "0.1"

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)
#define METRIX_STAGE_TEXT QUOTE_VALUE(METRIX_STAGE)

/* From the boot option commit=, or empty. It is not compiled in, so that committing rebuilds nothing. */
extern const char *version_commit;
