#include "web/http.h"

#include <httplib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "web/page.h"

namespace gpuwhy::web {
namespace {

using httplib::Request;
using httplib::Response;
using Handled = httplib::Server::HandlerResponse;

constexpr const char* loopback = "127.0.0.1";
constexpr size_t largest_request = 16 << 20;
constexpr int deepest_request = 8;
// A connection that is kept alive holds a thread, and each tab keeps several.
constexpr size_t least_threads = 8;
constexpr size_t most_threads = 128;

constexpr std::string_view shell = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>gpuwhy</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'%3E%3Cpath d='M4 1 8 7H0z' fill='%2358f'/%3E%3C/svg%3E">
<link rel="stylesheet" href="viewer.css?token=TOKEN">
<script type="module" src="viewer.js?token=TOKEN"></script>
<body></body>
</html>
)";

httplib::Headers safety_headers() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data: blob:; "
           "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
          {"X-Content-Type-Options", "nosniff"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "same-origin"},
          {"Cache-Control", "no-store"}};
}

void refuse(Response& response, int status, std::string_view message) {
  response.status = status;
  response.set_content(std::string(message) + "\n", "text/plain; charset=utf-8");
}

Handled admit(Admission& admission, const Request& request, Response& response) {
  const Caller caller{request.get_header_value("Host"), request.get_header_value("Origin"),
                      request.get_param_value("token")};
  const Result<void> admitted = admission.check(caller);
  if (admitted) return Handled::Unhandled;
  if (request.path == "/" && admission.redeem(caller)) {
    response.set_redirect("/?token=" + admission.token());
  } else {
    refuse(response, httplib::Forbidden_403, admitted.error().message);
  }
  return Handled::Handled;
}

// Lines of JSON: any number with `progress`, and then one with `error` or `answer`. A picture's bytes follow that.
void stream_answer(Desk& desk, const std::string& verb, size_t file, const Json& arguments, httplib::DataSink& sink) {
  const auto write = [&](std::string_view text) { return text.empty() || sink.write(text.data(), text.size()); };
  const Result<Reply> reply = desk.ask(verb, file, arguments, [&](std::string_view line) {
    return InterruptGuard::check() && sink.is_writable() &&
           (line.empty() || write(json_text({{"progress", line}}) + "\n"));
  });
  write(reply ? std::format("{{\"answer\":{}}}\n{}", reply->json, reply->bytes)
              : json_text({{"error", reply.error().message}}) + "\n");
  sink.done();
}

void take_question(Desk& desk, const Request& request, Response& response) {
  const std::string verb = request.path_params.at("verb");
  const size_t file =
      request.has_param("file") ? parse_number<size_t>(request.get_param_value("file")).value_or(SIZE_MAX) : 0;
  if (!desk.offers(verb, file))
    return refuse(response, httplib::NotFound_404, "the viewer has no such question or file; use the command line");
  bool too_deep = false;
  const auto is_shallow = [&](int depth, Json::parse_event_t, Json&) { return !(too_deep |= depth > deepest_request); };
  Json arguments = request.body.empty() ? Json::object() : Json::parse(request.body, is_shallow, false);
  if (too_deep || !arguments.is_object())
    return refuse(response, httplib::BadRequest_400, "the body is no plain JSON object; send the arguments as one");
  response.set_header("Gpuwhy-Version", desk.version());
  response.set_chunked_content_provider(
      "application/octet-stream",
      [&desk, verb, file, arguments = std::move(arguments)](size_t, httplib::DataSink& sink) {
        stream_answer(desk, verb, file, arguments, sink);
        return true;
      });
}

}  // namespace

Result<void> serve_http(int port, Admission& admission, Desk& desk, const std::function<Result<void>(int)>& started) {
  httplib::Server server;
  server.new_task_queue = [] { return new httplib::ThreadPool(least_threads, most_threads); };
  // The library's default would let a second server share the port, and get some of the requests.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.set_tcp_nodelay(true).set_payload_max_length(largest_request).set_default_headers(safety_headers());
  server.set_keep_alive_max_count(SIZE_MAX);
  server.set_pre_routing_handler(
      [&](const Request& request, Response& response) { return admit(admission, request, response); });
  const auto offer = [&](const char* path, std::string text, const char* type) {
    server.Get(path, [text = std::move(text), type](const Request&, Response& to) { to.set_content(text, type); });
  };
  offer("/", replaced(shell, "TOKEN", admission.token()), "text/html; charset=utf-8");
  offer("/viewer.js", std::string(page_script()), "text/javascript; charset=utf-8");
  offer("/viewer.css", std::string(page_style()), "text/css; charset=utf-8");
  server.Post("/api/:verb", [&](const Request& request, Response& to) { take_question(desk, request, to); });

  const int bound = port == 0 ? server.bind_to_any_port(loopback) : server.bind_to_port(loopback, port) ? port : -1;
  if (bound < 0) return fail("cannot listen on port {}: {}; give another with --port", port, std::strerror(errno));
  TRY(started(bound));
  const std::jthread listener([&] { server.listen_after_bind(); });
  server.wait_until_ready();
  while (InterruptGuard::check()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  server.stop();
  return {};
}

}  // namespace gpuwhy::web
