#include "data/http.h"
#include <curl/curl.h>
#include <dlfcn.h>
#include <algorithm>
#include <array>
#include <exception>
#include "core/environment.h"
#include "core/format.h"

namespace kerata::data {
namespace {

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
  decltype(&curl_easy_getinfo) get = symbol<decltype(get)>("curl_easy_getinfo");
  decltype(&curl_easy_cleanup) cleanup = symbol<decltype(cleanup)>("curl_easy_cleanup");
};

class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) : request_(request) {}

  HttpResponse run() && {
    static const Curl curl;
    const std::unique_ptr<CURL, decltype(curl.cleanup)> handle(curl.init(), curl.cleanup);
    if (!handle) reject("libcurl could not start");
    std::array<char, CURL_ERROR_SIZE> message{};
    std::vector<std::string> texts = request_.headers;
    std::vector<curl_slist> headers(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i)
      headers[i] = {texts[i].data(), i + 1 < texts.size() ? &headers[i + 1] : nullptr};
    const auto set = [&](CURLoption option, auto value) { curl.set(handle.get(), option, value); };
    const long wants_body = request_.take ? 1 : 0;
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_HTTPHEADER, headers.empty() ? nullptr : headers.data());
    set(CURLOPT_ERRORBUFFER, message.data());
    set(CURLOPT_NOBODY, 1 - wants_body);
    set(CURLOPT_FAILONERROR, wants_body);
    set(CURLOPT_FOLLOWLOCATION, wants_body);
    set(CURLOPT_RESUME_FROM_LARGE, curl_off_t{request_.first_byte});
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      if (const std::string file = environment_variable(variable); !file.empty()) set(CURLOPT_CAINFO, file.c_str());
    }
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request_.seconds_of_silence);
    set(CURLOPT_WRITEFUNCTION, &on_data);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    for (const CURLoption option : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA}) set(option, this);
    set(CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = curl.perform(handle.get());
    if (request_.progress && received_ > 0)
      request_.progress(request_.name, request_.first_byte + received_, request_.first_byte + received_);
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK) reject("{}", message[0] != '\0' ? message.data() : curl.describe(code));
    curl.get(handle.get(), CURLINFO_RESPONSE_CODE, &response_.status);
    return std::move(response_);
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
    self.received_ += static_cast<std::int64_t>(size);
    return !self.request_.take || self.succeeds([&] { self.request_.take({data, size}); }) ? size : 0;
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    const auto note = [&] {
      std::string line(data, size);
      const std::size_t colon = line.find(':'), value = line.find_first_not_of(" \t\r\n", colon + 1);
      if (colon == std::string::npos || value == std::string::npos) return;
      std::transform(data, data + colon, line.begin(), [](unsigned char c) { return std::tolower(c); });
      self.response_.headers[line.substr(0, colon)] = line.substr(value, line.find_last_not_of(" \t\r\n") + 1 - value);
    };
    return self.succeeds(note) ? size : 0;
  }

  static int on_progress(void* context, curl_off_t total, curl_off_t received, curl_off_t, curl_off_t) {
    auto& self = *static_cast<Transfer*>(context);
    const HttpRequest& request = self.request_;
    if (!request.progress || received == 0 || received == total) return 0;
    return self.succeeds([&] {
      request.progress(request.name, request.first_byte + received, total > 0 ? request.first_byte + total : 0);
    })
               ? 0
               : 1;
  }

  const HttpRequest& request_;
  HttpResponse response_;
  std::int64_t received_ = 0;
  std::exception_ptr thrown_;
};

}  // namespace

HttpResponse send(const HttpRequest& request) { return Transfer(request).run(); }

}  // namespace kerata::data
