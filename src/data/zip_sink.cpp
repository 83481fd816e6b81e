#include "data/zip_sink.h"

#include <unistd.h>

#include <cerrno>

namespace kerata::data {
namespace {

struct ZipSink {
  zip_int64_t fail(int code, int cause) {
    zip_error_set(&error, code, cause);
    return -1;
  }

  zip_int64_t write_all(const char* bytes, zip_uint64_t size) {
    for (zip_uint64_t done = 0; done < size;) {
      const ssize_t count = write(descriptor, bytes + done, size - done);
      if (count < 0 && errno != EINTR) return fail(ZIP_ER_WRITE, errno);
      if (count > 0) done += count;
    }
    return static_cast<zip_int64_t>(size);
  }

  zip_int64_t seek(const zip_source_args_seek_t& to) {
    return lseek(descriptor, to.offset, to.whence) < 0 ? fail(ZIP_ER_SEEK, errno) : 0;
  }

  int descriptor;
  zip_error_t error{};
};

zip_int64_t serve_zip_command(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
  auto* sink = static_cast<ZipSink*>(state);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return sink->fail(ZIP_ER_READ, ENOENT);  // How libzip is told that there is no archive yet.
    case ZIP_SOURCE_WRITE: return sink->write_all(static_cast<const char*>(data), size);
    case ZIP_SOURCE_SEEK_WRITE: return sink->seek(*static_cast<const zip_source_args_seek_t*>(data));
    case ZIP_SOURCE_TELL_WRITE: return lseek(sink->descriptor, 0, SEEK_CUR);
    case ZIP_SOURCE_BEGIN_WRITE:
    case ZIP_SOURCE_COMMIT_WRITE:
    case ZIP_SOURCE_ROLLBACK_WRITE: return 0;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&sink->error, data, size);
    case ZIP_SOURCE_FREE: delete sink; return 0;
    default: return sink->fail(ZIP_ER_OPNOTSUPP, 0);
  }
}

}  // namespace

zip_source_t* zip_sink(int descriptor, zip_error_t* error) {
  auto* sink = new ZipSink{descriptor};  // The source frees it.
  zip_source_t* source = zip_source_function_create(serve_zip_command, sink, error);
  if (source == nullptr) delete sink;
  return source;
}

}  // namespace kerata::data
