kerata_room(core LIBRARIES nlohmann_json::nlohmann_json)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS KERATA_VERSION="${PROJECT_VERSION}")
