#include "browser/session.h"

#include <chrono>

#include "base/daemon.h"
#include "base/tool.h"
#include "browser/browser.h"

namespace gpuwhy::browser {
namespace {

enum Tag : uint8_t { request_tag, answer_tag, refusal_tag };

constexpr double turn_seconds = 0.02;
constexpr double longest_request_seconds = 600;
constexpr auto longest_idleness = std::chrono::hours(1);

class Holder {
 public:
  void serve(const Listener& listener) {
    auto last_used = std::chrono::steady_clock::now();
    while (!is_over_ && std::chrono::steady_clock::now() - last_used < longest_idleness) {
      if (browser_ != nullptr) browser_->listen(0);
      if (browser_ != nullptr && browser_->has_ended()) break;
      const std::optional<Channel> client = listener.accept(turn_seconds);
      if (!client) continue;
      const auto message = client->receive(1);
      if (!message) continue;
      const Result<Json> answer = take(message->body);
      client->send(answer ? answer_tag : refusal_tag, answer ? json_text(*answer) : answer.error().message);
      last_used = std::chrono::steady_clock::now();
    }
    browser_.reset();
  }

 private:
  Result<Json> take(const std::string& text) try {
    const Json request = Json::parse(text);
    if (request["do"] == "start") {
      is_over_ = true;
      browser_ = TRY(Browser::open(request["options"]));
      is_over_ = false;
    } else if (request["do"] == "end" || browser_ == nullptr) {
      browser_.reset();
      is_over_ = true;
    } else {
      return browser_->serve(request);
    }
    return nullptr;
  } catch (const std::exception& error) {
    return fail("the browser said something unexpected ({}); close it with `gpuwhy close-browser`, and start again",
                error.what());
  }

  std::unique_ptr<Browser> browser_;
  bool is_over_ = false;
};

std::unexpected<Error> no_browser() {
  return fail("no browser is open; start one with `gpuwhy launch-browser URL`, or use `gpuwhy attach-browser`");
}

Ask asking(const Path& socket) {
  return [socket](const Json& request) -> Result<Json> {
    const std::optional<Channel> channel = Channel::connect(socket);
    if (!channel) return no_browser();
    channel->send(request_tag, json_text(request));
    const auto message = channel->receive(longest_request_seconds);
    if (!message) return no_browser();
    if (message->tag == refusal_tag) return std::unexpected(Error{message->body});
    return Json::parse(message->body);
  };
}

}  // namespace

Result<Path> session_folder() {
  Path folder = std::filesystem::absolute(temporary_root() / std::format("gpuwhy-pages-{}", user_number()));
  TRY(make_private_folder(folder));
  return folder;
}

Result<Ask> join_session() {
  return asking(TRY(session_folder()) / "socket");
}

Result<bool> end_session() {
  return TRY(join_session())({{"do", "end"}}).has_value();
}

Result<Ask> start_session(const Options& options) {
  TRY(end_session());
  TRY(start_daemon(TRY(session_folder()) / "socket", "gpuwhy-browser",
                   [](const Listener& listener) { Holder().serve(listener); }));
  Ask ask = TRY(join_session());
  TRY(ask({{"do", "start"}, {"options", options}}));
  return ask;
}

}  // namespace gpuwhy::browser
