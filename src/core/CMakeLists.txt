kerata_room(core LIBRARIES Eigen3::Eigen nlohmann_json::nlohmann_json)
set_source_files_properties(half.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Eigen is slow to parse.
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS KERATA_VERSION="${PROJECT_VERSION}")
