#pragma once

// A browser whose pages, frames and workers get the recorder before their own scripts run.

#include <map>

#include "browser/chromium.h"

namespace gpuwhy::browser {

class Browser {
 public:
  static Result<std::unique_ptr<Browser>> open(const Options& options);

  // Requests are JSON, so that a command can make them of a browser that another process holds. By their `do`:
  //   open        `url`, and a capture's `plan`; gives the page's id
  //   adopt       `reload`; takes in the pages that are open already
  //   pages       gives each with `id`, `url`, `error` (the first that a script threw), `ended` (why), `realms[]`
  //   call        `realm`, `method`, `argument`, `seconds`; gives what that method of the recorder does
  //   screenshot  `page`, `selector`, `full_page`; gives a PNG in base64
  //   close       `page`
  Result<Json> serve(const Json& request);
  // Takes what the browser has to say. New workers wait until this is called.
  void listen(int milliseconds);
  [[nodiscard]] bool has_ended() const { return link_.is_closed(); }

 private:
  struct Page {
    std::string target;
    std::string session;
    std::string url;
    std::string script;
    std::string error;
    std::string ended;
  };
  // A frame's or a worker's own world of JavaScript.
  struct Realm {
    int64_t page;
    std::string session;
    int64_t context;
  };

  Browser(Started started, const Options& options)
      : link_(std::move(started.link)), log_(std::move(started.log)), viewport_(options.value("viewport", Json())) {}

  int64_t post(const std::string& session, std::string_view method, Json parameters = Json::object());
  Result<Json> call(const std::string& session, std::string_view method, Json parameters = Json::object(),
                    double seconds = 60);
  void take(const std::string& text);
  void take_event(const std::string& session, std::string_view method, Json& parameters);
  void instrument(const std::string& session, int64_t page, bool is_worker);
  void forget_session(const std::string& session, std::string_view why);

  Result<int64_t> attach(const std::string& target, const Json& plan);
  Result<Json> open_page(const Json& request);
  Result<Json> adopt_pages(bool reload);
  [[nodiscard]] Json list_pages() const;
  Result<Json> evaluate(const std::string& session, Json parameters, double seconds);
  Result<Json> screenshot(const Page& page, const Json& request);

  Link link_;
  Path log_;
  Json viewport_;
  int64_t last_message_ = 0;
  int64_t awaited_ = 0;
  std::optional<Json> reply_;
  int64_t last_realm_ = 0;
  std::map<int64_t, Page> pages_;
  std::map<std::string, int64_t> sessions_;  // to their pages
  std::map<int64_t, Realm> realms_;
};

}  // namespace gpuwhy::browser
