kerata_room(data LIBRARIES Crc32c::crc32c libjpeg-turbo::jpeg libzip::zip OpenSSL::Crypto PNG::PNG ZLIB::ZLIB
                           ${EXIF_LIBRARY} ${ZIMG_LIBRARY} Iconv::Iconv utf8proc::utf8proc)
target_include_directories(kerata_data SYSTEM PRIVATE ${EXIF_INCLUDE_DIR} ${ZIMG_INCLUDE_DIR})

# libcurl is loaded at run time, so only its header is needed here.
target_include_directories(kerata_data SYSTEM PRIVATE $<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES>)

set(mnist_5k ${CMAKE_CURRENT_SOURCE_DIR}/mnist_5k/mnist_5k.npz)
set_source_files_properties(mnist_5k/mnist_5k.cpp PROPERTIES COMPILE_DEFINITIONS KERATA_MNIST_5K="${mnist_5k}"
                                                             OBJECT_DEPENDS ${mnist_5k})
