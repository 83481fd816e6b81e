#include "distribute/hosts/coordinator.h"
#include <limits>
#include "core/format.h"

namespace kerata::distribute {
namespace {

int number_in(const httplib::Request& request, const char* name) { return std::stoi(request.get_param_value(name)); }

// In a time that does not tell where they differ.
bool is_same_secret(const std::string& given, const std::string& secret) {
  unsigned differences = given.size() != secret.size() ? 1 : 0;
  for (std::size_t i = 0; i < given.size(); ++i)
    differences |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return differences == 0;
}

}  // namespace

Coordinator::Coordinator(const Roster& roster) : hosts_(roster.hosts), meeting_(roster), port_(roster.port) {
  // Each host holds two connections, and its plugin may wait for several keys at once.
  server_.new_task_queue = [threads = 4 * roster.hosts + 8] { return new httplib::ThreadPool(threads); };
  server_.set_tcp_nodelay(true);
  server_.set_keep_alive_max_count(std::numeric_limits<std::size_t>::max());
  server_.set_payload_max_length(std::numeric_limits<std::size_t>::max());
  // By default a second run could share the port, and take some of this one's hosts.
  server_.set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server_.set_pre_routing_handler(
      [secret = roster.secret](const httplib::Request& request, httplib::Response& response) {
        if (is_same_secret(request.get_header_value("Authorization"), secret))
          return httplib::Server::HandlerResponse::Unhandled;
        response.status = httplib::Forbidden_403;
        response.set_content("host 0 has another KERATA_HOSTS_SECRET", "text/plain");
        return httplib::Server::HandlerResponse::Handled;
      });
  route("/beat", [this](const httplib::Request& request, httplib::Response& response) {
    if (meeting_.beat(number_in(request, "host"), request.body) == Meeting::Verdict::IsOver) response.body = "over";
  });
  route("/exchange", [this](const httplib::Request& request, httplib::Response& response) {
    response.body = meeting_.exchange(number_in(request, "host"), request.body, number_in(request, "wanted") != 0);
  });
  route("/put", [this](const httplib::Request& request, httplib::Response&) {
    meeting_.put(request.get_param_value("key"), request.body);
  });
  route("/get", [this](const httplib::Request& request, httplib::Response& response) {
    const auto value =
        meeting_.get(request.get_param_value("key"), std::chrono::milliseconds(number_in(request, "ms")));
    if (value) response.body = "=" + *value;
  });
  route("/leave", [this](const httplib::Request& request, httplib::Response&) {
    meeting_.leave(number_in(request, "host"), number_in(request, "code"));
  });
  if (roster.port == 0) port_ = server_.bind_to_any_port("0.0.0.0");
  if (roster.port == 0 ? port_ < 0 : !server_.bind_to_port("0.0.0.0", port_)) {
    reject("host 0 cannot listen on port {}; name a free one in KERATA_COORDINATOR", roster.port);
  }
  std::thread([this] { server_.listen_after_bind(); }).detach();
}

void Coordinator::route(const std::string& path, Action action) {
  server_.Post(path, [this, action = std::move(action)](const httplib::Request& request, httplib::Response& response) {
    try {
      if (const int hosts = number_in(request, "hosts"); hosts != hosts_) {
        reject("KERATA_HOSTS is {} here, but {} on host 0", hosts, hosts_);
      }
      action(request, response);
    } catch (const std::exception& error) {
      response.status = httplib::Conflict_409;
      response.body = error.what();
    }
  });
}

}  // namespace kerata::distribute
