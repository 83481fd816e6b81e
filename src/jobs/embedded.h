#pragma once

// The files of this folder that are not C++, as text.
extern "C" {
[[gnu::visibility("hidden")]] extern const char kerata_machine_sh[];
[[gnu::visibility("hidden")]] extern const char kerata_panel_html[];
[[gnu::visibility("hidden")]] extern const char kerata_panel_css[];
[[gnu::visibility("hidden")]] extern const char kerata_panel_js[];
}
