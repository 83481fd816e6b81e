find_package(CURL REQUIRED)
find_package(libzip 1.10 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
kerata_room(data LIBRARIES libzip::zip OpenSSL::Crypto ZLIB::ZLIB ${CMAKE_DL_LIBS})

# libcurl is loaded at run time, so only its header is needed here.
target_include_directories(kerata_data SYSTEM PRIVATE $<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES>)

set(mnist_5k ${CMAKE_CURRENT_SOURCE_DIR}/mnist_5k/mnist_5k.npz)
set_source_files_properties(mnist_5k/mnist_5k.cpp PROPERTIES COMPILE_DEFINITIONS KERATA_MNIST_5K="${mnist_5k}"
                                                             OBJECT_DEPENDS ${mnist_5k})

find_package(Iconv REQUIRED)
find_package(utf8proc REQUIRED)
target_link_libraries(kerata_data PRIVATE Iconv::Iconv utf8proc::utf8proc)
