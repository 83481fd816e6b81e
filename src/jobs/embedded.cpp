#include "jobs/embedded.h"

#define KERATA_EMBED(symbol, file)                                                                                \
  asm(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ": .incbin \"" KERATA_JOBS_SOURCE \
      "/" file "\"\n.byte 0\n.popsection")

KERATA_EMBED(kerata_machine_sh, "machine.sh");
KERATA_EMBED(kerata_panel_html, "panel/panel.html");
KERATA_EMBED(kerata_panel_css, "panel/panel.css");
KERATA_EMBED(kerata_panel_js, "panel/panel.js");
