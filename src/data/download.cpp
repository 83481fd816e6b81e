#include "data/download.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <openssl/sha.h>

#include <array>
#include <exception>

#include "core/file.h"
#include "core/format.h"

namespace kerata::data {
namespace {

constexpr std::size_t kMaxDownload = std::size_t{1} << 30;

// Linking libcurl, and the libraries that it links, would slow every start, so it is loaded when first needed.
struct Curl {
  template <class Function>
  Function symbol(const char* name) const {
    void* address = library != nullptr ? dlsym(library, name) : nullptr;
    if (address == nullptr) reject("libcurl.so.4 cannot be loaded; install libcurl");
    return reinterpret_cast<Function>(address);
  }

  void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  decltype(&curl_easy_init) init = symbol<decltype(init)>("curl_easy_init");
  decltype(&curl_easy_setopt) set = symbol<decltype(set)>("curl_easy_setopt");
  decltype(&curl_easy_perform) perform = symbol<decltype(perform)>("curl_easy_perform");
  decltype(&curl_easy_strerror) describe = symbol<decltype(describe)>("curl_easy_strerror");
  decltype(&curl_easy_cleanup) cleanup = symbol<decltype(cleanup)>("curl_easy_cleanup");
};

class Transfer {
 public:
  Transfer(std::string name, const datasets::Progress& progress) : name_(std::move(name)), progress_(progress) {}

  std::string fetch(const std::string& url) && {
    static const Curl curl;
    const std::unique_ptr<CURL, decltype(curl.cleanup)> handle(curl.init(), curl.cleanup);
    if (!handle) reject("libcurl could not start");
    std::array<char, CURL_ERROR_SIZE> message{};
    const auto set = [&](CURLoption option, auto value) { curl.set(handle.get(), option, value); };
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_ERRORBUFFER, message.data());
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);  // Give up after half a minute of silence.
    set(CURLOPT_LOW_SPEED_TIME, 30L);
    set(CURLOPT_WRITEFUNCTION, &on_data);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = curl.perform(handle.get());
    if (progress_ && !body_.empty()) progress_(name_, std::ssize(body_), std::ssize(body_));
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK) reject("{}", message[0] != '\0' ? message.data() : curl.describe(code));
    return std::move(body_);
  }

 private:
  // An exception must not pass through libcurl.
  template <class Work>
  bool succeeds(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return !thrown_;
  }

  static std::size_t on_data(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    const auto append = [&] {
      if (self.body_.size() + size > kMaxDownload) reject("the server sent more than {}", format_bytes(kMaxDownload));
      self.body_.append(data, size);
    };
    return self.succeeds(append) ? size : 0;
  }

  static int on_progress(void* context, curl_off_t total, curl_off_t received, curl_off_t, curl_off_t) {
    auto& self = *static_cast<Transfer*>(context);
    if (!self.progress_ || received == 0 || received == total) return 0;
    return self.succeeds([&] { self.progress_(self.name_, received, total); }) ? 0 : 1;
  }

  std::string name_;
  const datasets::Progress& progress_;
  std::string body_;
  std::exception_ptr thrown_;
};

}  // namespace

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

void download(const std::string& url, std::string_view checksum, const std::filesystem::path& destination,
              const datasets::Progress& progress) {
  with_context("cannot download " + url, [&] {
    std::error_code error;
    std::filesystem::create_directories(destination.parent_path(), error);
    if (error) reject("cannot make the folder {}: {}", destination.parent_path().string(), error.message());
    const std::string body = Transfer(destination.filename().string(), progress).fetch(url);
    if (const std::string found = sha256(body); found != checksum) {
      reject("its SHA-256 checksum is {}, but should be {}", found, checksum);
    }
    write_file(destination, body);
  });
}

}  // namespace kerata::data
