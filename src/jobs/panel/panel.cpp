#include "kerata/jobs/panel.h"

#include <httplib.h>
#include <strings.h>

#include <future>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "core/format.h"
#include "jobs/embedded.h"
#include "jobs/panel/door.h"

namespace kerata::jobs {
namespace {

constexpr const char* kAddress = "127.0.0.1";
constexpr std::int64_t kFirstLogBytes = 200'000;
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

// Another site can point a name of its own at 127.0.0.1, so the host is checked too. Its port is not: ssh may forward
// another one here.
bool is_from_own_page(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  const std::string name = host.substr(0, host.rfind(':'));
  if (name != kAddress && name != "localhost") return false;
  if (request.has_header("Origin")) return request.get_header_value("Origin") == "http://" + host;
  return request.method == "GET" || request.method == "HEAD";
}

// Not a cookie, which a browser would send to every other port of this machine too.
std::string secret_in(const httplib::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.get_header_value("Authorization");
  return strncasecmp(header.c_str(), kScheme.data(), kScheme.size()) == 0 ? header.substr(kScheme.size()) : "";
}

void answer(httplib::Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text, "text/plain; charset=utf-8");
}

void answer(httplib::Response& response, const Config& json) { response.set_content(json.dump(), "application/json"); }

void ask_for_secret(httplib::Response& response) {
  response.set_header("WWW-Authenticate", "Bearer");
  answer(response, httplib::Unauthorized_401, "Open the link that `kerata job panel` printed last.");
}

std::int64_t number_in(const std::string& text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) reject("expected a whole number");
  return number;
}

Config curves_json(const std::vector<Curve>& curves) {
  Config::List list;
  for (const Curve& curve : curves) {
    Config::List points;
    for (const auto& [epoch, value] : curve.points) points.emplace_back(Config::List{epoch, value});
    list.emplace_back(Config::Object{{"name", curve.name}, {"points", points}});
  }
  return list;
}

}  // namespace

class Panel::Server {
 public:
  Server(Registry registry, int port) : registry_(std::move(registry)) {
    add_guards();
    add_file("/", kerata_panel_html, "text/html");
    add_file("/panel.css", kerata_panel_css, "text/css");
    add_file("/panel.js", kerata_panel_js, "text/javascript");
    add_api();
    port_ = port == 0 ? http_.bind_to_any_port(kAddress) : http_.bind_to_port(kAddress, port) ? port : -1;
    if (port_ < 0) reject("cannot listen on {}:{}; is the port in use? Port 0 takes a free one", kAddress, port);
    listener_ = std::jthread([this] { http_.listen_after_bind(); });
    http_.wait_until_ready();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { http_.stop(); }

  int port() const { return port_; }
  // A browser sends no server what follows the #.
  std::string link() const { return fmt::format("http://{}:{}/#secret={}", kAddress, port_, door_.ticket()); }

 private:
  using HttpRequest = const httplib::Request&;
  using HttpResponse = httplib::Response&;

  void add_guards() {
    // The library's own choice would let a second program listen on the same port.
    http_.set_socket_options([](auto socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    // One request a connection, so that the unread body of a refused request is never taken for the next.
    http_.set_keep_alive_max_count(1);
    http_.set_keep_alive_timeout(1);
    http_.set_payload_max_length(1024);
    http_.set_default_headers({{"Content-Security-Policy", kContentPolicy},
                               {"X-Content-Type-Options", "nosniff"},
                               {"Cross-Origin-Resource-Policy", "same-origin"},
                               {"Referrer-Policy", "same-origin"},
                               {"Cache-Control", "no-store"}});
    http_.set_pre_routing_handler([this](HttpRequest request, HttpResponse response) {
      if (!is_from_own_page(request)) {
        answer(response, httplib::Forbidden_403, "The panel answers only its own page, at localhost or 127.0.0.1.");
      } else if (!page_files_.contains(request.path) && !door_.admits(secret_in(request))) {
        ask_for_secret(response);
      } else {
        return httplib::Server::HandlerResponse::Unhandled;
      }
      return httplib::Server::HandlerResponse::Handled;
    });
    http_.set_exception_handler([](HttpRequest /*request*/, HttpResponse response, const std::exception_ptr& thrown) {
      try {
        std::rethrow_exception(thrown);
      } catch (const InputError& error) {
        answer(response, httplib::BadRequest_400, error.what());
      } catch (const std::exception& error) {
        answer(response, httplib::InternalServerError_500, error.what());
      }
    });
  }

  void add_file(const char* path, const char* text, const std::string& type) {
    page_files_.insert(path);
    http_.Get(path, [=](HttpRequest /*request*/, HttpResponse response) {
      response.set_content(text, type + "; charset=utf-8");
    });
  }

  void add_api() {
    const auto id_in = [](HttpRequest request) { return number_in(request.path_params.at("id")); };
    http_.Post("/api/key", [this](HttpRequest request, HttpResponse response) {
      const std::optional<std::string> key = door_.trade(secret_in(request));
      if (!key) return ask_for_secret(response);
      answer(response, httplib::OK_200, *key);
    });
    http_.Get("/api/jobs", [this](HttpRequest /*request*/, HttpResponse response) {
      const Time time = now();
      Config::List jobs;
      for (const Job& job : registry_.list()) jobs.push_back(job.to_json(time));
      answer(response, Config::Object{{"now", time}, {"jobs", jobs}});
    });
    http_.Get("/api/jobs/:id/curves", [=, this](HttpRequest request, HttpResponse response) {
      answer(response, curves_json(registry_.curves(id_in(request))));
    });
    http_.Get("/api/jobs/:id/log", [=, this](HttpRequest request, HttpResponse response) {
      const std::int64_t id = id_in(request);
      const std::int64_t cursor = request.has_param("cursor") ? number_in(request.get_param_value("cursor"))
                                                              : registry_.log_tail(id, kFirstLogBytes);
      const LogPage page = registry_.log(id, cursor);
      answer(response, Config::Object{{"text", page.text}, {"cursor", page.cursor}, {"from_start", cursor == 0}});
    });
    http_.Post("/api/jobs/:id/cancel", [=, this](HttpRequest request, HttpResponse response) {
      begin_to_cancel(registry_.find(id_in(request)).id);
      answer(response, httplib::Accepted_202, "");
    });
  }

  // Deleting an abandoned job's machine takes minutes.
  void begin_to_cancel(std::int64_t id) {
    const std::scoped_lock lock(mutex_);
    std::future<void>& cancelling = cancellations_[id];
    if (cancelling.valid() && cancelling.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    cancelling = std::async(std::launch::async, [this, id] {
      try {
        registry_.cancel(id);
      } catch (const std::exception& error) {
        warn("{}", error.what());
      }
    });
  }

  Registry registry_;
  Door door_;
  std::set<std::string> page_files_;  // They are the same for everyone, and need no secret.
  std::mutex mutex_;
  std::map<std::int64_t, std::future<void>> cancellations_;
  httplib::Server http_;
  int port_ = 0;
  std::jthread listener_;
};

Panel::Panel(const Registry& registry, int port) : server_(std::make_unique<Server>(registry, port)) {}
Panel::~Panel() = default;

int Panel::port() const { return server_->port(); }
std::string Panel::link() const { return server_->link(); }

}  // namespace kerata::jobs
