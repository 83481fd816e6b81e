# Finds what Kerata cannot be built without, and names all that is missing in one message. A module that may be left
# out looks for its own libraries.
set(missing)

# kerata_find(CONDA_PACKAGE NAME [VERSION])
macro(kerata_find conda_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(STRIP "${name} ${ARGN}" wanted)
    list(APPEND missing "${wanted} (conda-forge: ${conda_package})")
  endif()
endmacro()

enable_language(C)  # HDF5's package looks for itself with the C compiler.
find_package(Threads REQUIRED)
kerata_find(onednn dnnl 3.13)
if(dnnl_FOUND AND NOT DNNL_CPU_RUNTIME STREQUAL "THREADPOOL")
  list(APPEND missing "dnnl with DNNL_CPU_RUNTIME=THREADPOOL, not ${DNNL_CPU_RUNTIME} (conda-forge: onednn=*=threadpool*)")
endif()
kerata_find(fmt fmt)
kerata_find(highfive HighFive 3)
kerata_find(libcrc32c Crc32c)
kerata_find(libcurl CURL)
kerata_find(libhwy hwy 1.4)
kerata_find(libiconv Iconv)
kerata_find(libjpeg-turbo libjpeg-turbo 3)
kerata_find(libpng PNG)
kerata_find(libutf8proc utf8proc)
kerata_find(libzip libzip 1.10)
kerata_find(nlohmann_json nlohmann_json)
kerata_find(openssl OpenSSL)
kerata_find(zlib ZLIB)

# These two bring no CMake package.
find_library(EXIF_LIBRARY exif)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h)
if(NOT (EXIF_LIBRARY AND EXIF_INCLUDE_DIR))
  list(APPEND missing "libexif (conda-forge: libexif)")
endif()
cmake_path(GET EXIF_LIBRARY PARENT_PATH exif_folder)
if(exif_folder)
  add_link_options(LINKER:-rpath-link,${exif_folder})  # A linker with a sysroot does not follow libkerata's run path.
endif()
find_library(ZIMG_LIBRARY zimg)
find_path(ZIMG_INCLUDE_DIR zimg.h)
if(NOT (ZIMG_LIBRARY AND ZIMG_INCLUDE_DIR))
  list(APPEND missing "zimg (conda-forge: zimg)")
endif()

if(KERATA_BUILD_PROGRAM)
  kerata_find(cli11 CLI11)
  kerata_find(cpp-httplib httplib)
  kerata_find(sqlitecpp SQLiteCpp)
endif()
if(KERATA_BUILD_TESTS)
  kerata_find(gtest GTest)
endif()

if(missing)
  list(JOIN missing "\n  " missing)
  message(FATAL_ERROR "Kerata needs these packages, which were not found:\n  ${missing}\n"
                      "Add their prefix to CMAKE_PREFIX_PATH. A conda environment made from "
                      "${PROJECT_SOURCE_DIR}/environment.yml has them all.")
endif()
