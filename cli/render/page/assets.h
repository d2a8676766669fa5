/* The files in assets/, as embed.py joins them. */
#ifndef GPUFLIGHT_PAGE_ASSETS_H
#define GPUFLIGHT_PAGE_ASSETS_H

extern const char page_style[], page_style_digest[];
extern const char page_script[], page_script_digest[];
extern const char page_templates[];

#endif
