#include <httplib.h>

#include "base/text.h"
#include "browser/link.h"

namespace gpuwhy::browser {
namespace {

constexpr time_t connect_seconds = 5;
constexpr time_t longest_silence_seconds = 7 * 24 * 3600;

struct Address {
  std::string host;
  uint16_t port;
};

Result<Address> address_in(std::string_view given) {
  std::string_view rest = given.contains("://") ? given.substr(given.find("://") + 3) : given;
  rest = rest.substr(0, rest.find('/'));
  const size_t colon = rest.rfind(':');
  const std::string host = colon != std::string_view::npos ? lower_case(rest.substr(0, colon)) : "localhost";
  const auto port = parse_number<uint16_t>(rest.substr(colon + 1));
  if (!port) return fail("`{}` names no port; give that of the browser's --remote-debugging-port, such as 9222", given);
  if (host != "localhost" && host != "127.0.0.1" && host != "[::1]")
    return fail(
        "`{}` is not this machine, and a debugging port gives anyone the whole browser; forward it with `ssh -L`",
        given);
  return Address{host == "localhost" ? "127.0.0.1" : host, *port};
}

// Carries messages both ways between a WebSocket and a Link. The library's socket cannot be polled, hence the threads.
struct Bridge {
  Bridge(const std::string& url, Descriptor end) : socket(url), link(std::move(end), nullptr) {}

  static void start(const std::shared_ptr<Bridge>& bridge) {
    std::thread([bridge] {
      for (std::string message; bridge->socket.read(message) != httplib::ws::Fail;) bridge->link.send(message);
      bridge->link.shut_down();
    }).detach();
    std::thread([bridge] {
      while (!bridge->link.is_closed()) {
        if (const std::optional<std::string> message = bridge->link.receive(-1)) bridge->socket.send(*message);
      }
    }).detach();
  }

  httplib::ws::WebSocketClient socket;
  Link link;
};

}  // namespace

Result<Link> connect_to_port(std::string_view address) {
  const auto [host, port] = TRY(address_in(address));
  httplib::Client client(std::format("http://{}:{}", host, port));
  client.set_connection_timeout(connect_seconds);
  client.set_read_timeout(connect_seconds);
  const httplib::Result about = client.Get("/json/version");
  const Json version = about ? Json::parse(about->body, nullptr, false) : Json();
  const std::string url = version.is_object() ? version.value("webSocketDebuggerUrl", "") : "";
  const size_t path = url.find("/devtools/");
  if (path == std::string::npos) {
    return fail(
        "no browser answers at port {0}; start one with --remote-debugging-port={0} and a --user-data-dir of its own",
        port);
  }
  auto [ours, theirs] = TRY(socket_pair());
  const auto bridge =
      std::make_shared<Bridge>(std::format("ws://{}:{}{}", host, port, url.substr(path)), std::move(theirs));
  bridge->socket.set_read_timeout(longest_silence_seconds);
  bridge->socket.set_websocket_ping_interval(0);
  bridge->socket.set_tcp_nodelay(true);
  if (!bridge->socket.connect())
    return fail("the browser at port {} refuses the connection; restart it, and try again", port);
  Bridge::start(bridge);
  return Link(std::move(ours), nullptr);
}

}  // namespace gpuwhy::browser
