#include "browser/browser.h"

#include <chrono>
#include <fstream>

#include "base/interrupt.h"
#include "base/text.h"

namespace gpuwhy::browser {
namespace {

constexpr std::string_view recorder_source =
#include "browser/recorder_source.inc"
    ;
constexpr std::string_view recorder_object = R"(globalThis[Symbol.for("gpuwhy")])";
constexpr int longest_nap_ms = 50;
constexpr size_t longest_script_error = 300;

// A wrong plan shows when it is asked after.
std::string script_for(const Json& plan) {
  return std::format("(() => {{\n'use strict';\nif ({}) return;\n{}\n{}\n}})();", recorder_object, recorder_source,
                     plan.is_null() ? "" : std::format("service.capture({});", json_text(plan)));
}

std::string thrown_in(Json& details) {
  Json& description = details["exception"]["description"];
  const std::string text = description.is_string() ? description.get<std::string>() : details.value("text", "");
  return text.substr(0, text.find('\n'));
}

std::string last_line_of(const Path& log) {
  std::ifstream in(log);
  std::string last;
  for (std::string line; std::getline(in, line);) last = trimmed(line).empty() ? last : line;
  return last.empty() ? "" : std::format(" ({})", last.substr(0, longest_script_error));
}

}  // namespace

Result<std::unique_ptr<Browser>> Browser::open(const Options& options) {
  std::unique_ptr<Browser> browser(new Browser(TRY(start_or_attach(options)), options));
  if (const Result<Json> version = browser->call("", "Browser.getVersion"); !version) {
    if (!browser->has_ended()) return std::unexpected(version.error());
    return fail("the browser ended as it started{}; check that it is Chromium, and runs without gpuwhy",
                last_line_of(browser->log_));
  }
  return browser;
}

int64_t Browser::post(const std::string& session, std::string_view method, Json parameters) {
  Json message{{"id", ++last_message_}, {"method", method}, {"params", std::move(parameters)}};
  if (!session.empty()) message["sessionId"] = session;
  link_.send(json_text(message));
  return last_message_;
}

Result<Json> Browser::call(const std::string& session, std::string_view method, Json parameters, double seconds) {
  reply_.reset();
  awaited_ = post(session, method, std::move(parameters));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!reply_) {
    TRY(InterruptGuard::check());
    if (has_ended()) return fail("the browser has closed; start it again");
    if (!session.empty() && !sessions_.contains(session))
      return fail("the tab has closed or crashed; open the page again");
    if (std::chrono::steady_clock::now() > deadline)
      return fail("the page did not answer within {} s; see whether a script of its own never ends", seconds);
    if (const std::optional<std::string> text = link_.receive(longest_nap_ms)) take(*text);
  }
  if (!reply_->contains("error")) return std::move((*reply_)["result"]);
  return fail("the browser refuses {} ({}); check the page, and try again", method,
              (*reply_)["error"].value("message", ""));
}

void Browser::listen(int milliseconds) {
  while (const std::optional<std::string> text = link_.receive(std::exchange(milliseconds, 0))) take(*text);
}

void Browser::take(const std::string& text) {
  Json message = Json::parse(text, nullptr, false);
  if (!message.is_object()) return;
  if (message.contains("method"))
    take_event(message.value("sessionId", ""), message.value("method", ""), message["params"]);
  if (message["id"] == awaited_) reply_ = std::move(message);
}

void Browser::instrument(const std::string& session, int64_t page, bool is_worker) {
  sessions_[session] = page;
  post(session, "Runtime.enable");
  if (is_worker) {
    // A worker that waits to start has no WebGPU yet, so it is stopped again at its first script.
    post(session, "Debugger.enable");
    post(session, "Debugger.setInstrumentationBreakpoint", {{"instrumentation", "beforeScriptExecution"}});
  } else {
    post(session, "Page.enable");
    post(session, "Page.addScriptToEvaluateOnNewDocument", {{"source", pages_[page].script}});
  }
  post(session, "Target.setAutoAttach", {{"autoAttach", true}, {"waitForDebuggerOnStart", true}, {"flatten", true}});
}

void Browser::forget_session(const std::string& session, std::string_view why) {
  const auto found = sessions_.extract(session);
  if (found && pages_[found.mapped()].session == session) pages_[found.mapped()].ended = why;
  std::erase_if(realms_, [&](const auto& one) { return one.second.session == session; });
}

void Browser::take_event(const std::string& session, std::string_view method, Json& parameters) {
  if (method == "Target.detachedFromTarget") return forget_session(parameters.value("sessionId", ""), "was closed");
  if (method == "Inspector.targetCrashed") return forget_session(session, "crashed");
  const auto owner = sessions_.find(session);
  if (owner == sessions_.end()) return;
  Page& page = pages_[owner->second];
  if (method == "Target.attachedToTarget") {
    const std::string child = parameters.value("sessionId", "");
    const std::string type = parameters["targetInfo"].value("type", "");
    if (type == "iframe" || type.ends_with("worker")) instrument(child, owner->second, type != "iframe");
    post(child, "Runtime.runIfWaitingForDebugger");
  } else if (method == "Debugger.paused") {
    post(session, "Runtime.evaluate", {{"expression", page.script}});
    post(session, "Debugger.disable");
  } else if (method == "Runtime.executionContextCreated" && parameters["context"]["auxData"]["isDefault"] != false) {
    realms_[++last_realm_] = {owner->second, session, parameters["context"].value("id", 0)};
  } else if (method == "Runtime.executionContextDestroyed" || method == "Runtime.executionContextsCleared") {
    std::erase_if(realms_, [&](const auto& one) {
      return one.second.session == session &&
             (method.ends_with("Cleared") || parameters["executionContextId"] == one.second.context);
    });
  } else if (method == "Runtime.exceptionThrown" && page.error.empty()) {
    page.error = thrown_in(parameters["exceptionDetails"]).substr(0, longest_script_error);
  } else if (method == "Page.frameNavigated" && session == page.session && !parameters["frame"].contains("parentId")) {
    page.url = parameters["frame"].value("url", "");
    page.error.clear();
  }
}

Result<int64_t> Browser::attach(const std::string& target, const Json& plan) {
  const std::string session =
      TRY(call("", "Target.attachToTarget", {{"targetId", target}, {"flatten", true}})).value("sessionId", "");
  const int64_t id = std::ssize(pages_) + 1;
  pages_[id] = {.target = target, .session = session, .script = script_for(plan)};
  instrument(session, id, false);
  // A navigation would overtake what the page's process has yet to take in.
  TRY(call(session, "Page.getFrameTree"));
  return id;
}

Result<Json> Browser::open_page(const Json& request) {
  const std::string url = request.value("url", "");
  // A tab behind another gets no animation frames.
  const std::string target =
      TRY(call("", "Target.createTarget", {{"url", "about:blank"}, {"newWindow", true}})).value("targetId", "");
  const int64_t id = TRY(attach(target, request.value("plan", Json())));
  const std::string session = pages_[id].session;
  pages_[id].url = url;
  if (viewport_.is_array()) {
    TRY(call(session, "Emulation.setDeviceMetricsOverride",
             {{"width", viewport_[0]}, {"height", viewport_[1]}, {"deviceScaleFactor", 1}, {"mobile", false}}));
  }
  const Result<Json> went = call(session, "Page.navigate", {{"url", url}});
  if (went && !went->contains("errorText")) {
    // Lets the new document announce itself, unless it is busy.
    std::ignore = call(session, "Page.getFrameTree", Json::object(), 2);
    return id;
  }
  std::ignore = serve({{"do", "close"}, {"page", id}});
  if (!went && (has_ended() || !went.error().message.contains("refuses"))) return std::unexpected(went.error());
  return fail("the browser cannot load {} ({}); check the address, and that its server runs", url,
              went ? went->value("errorText", "") : "it is no URL");
}

Result<Json> Browser::adopt_pages(bool reload) {
  Json found = TRY(call("", "Target.getTargets"));
  for (Json& target : found["targetInfos"]) {
    const std::string url = target.value("url", "");
    if (target["type"] != "page" || !(url.starts_with("http") || url.starts_with("file"))) continue;
    Page& page = pages_[TRY(attach(target.value("targetId", ""), nullptr))];
    page.url = url;
    if (reload) TRY(call(page.session, "Page.reload"));
  }
  return nullptr;
}

Json Browser::list_pages() const {
  Json list = Json::array();
  for (const auto& [id, page] : pages_) {
    Json realms = Json::array();
    for (const auto& [number, realm] : realms_) {
      if (realm.page == id) realms.push_back(number);
    }
    list.push_back({{"id", id},
                    {"url", page.url},
                    {"error", page.error},
                    {"ended", has_ended() ? "was closed" : page.ended},
                    {"realms", realms}});
  }
  return list;
}

Result<Json> Browser::evaluate(const std::string& session, Json parameters, double seconds) {
  parameters.update({{"awaitPromise", true}, {"returnByValue", true}});
  Json outcome = TRY(call(session, "Runtime.evaluate", std::move(parameters), seconds));
  if (!outcome.contains("exceptionDetails")) return std::move(outcome["result"]["value"]);
  const std::string thrown = thrown_in(outcome["exceptionDetails"]);
  if (constexpr std::string_view ours = "Error: "; thrown.starts_with(ours) && thrown.contains("; "))
    return fail("{}", thrown.substr(ours.size()));
  return fail("the page raised {}; reload it, and try again", thrown);
}

Result<Json> Browser::screenshot(const Page& page, const Json& request) {
  Json wanted{{"format", "png"}};
  if (const std::string selector = request.value("selector", "");
      !selector.empty() || request.value("full_page", false)) {
    const std::string script = std::format(
        "(() => {{ let found; try {{ found = document.querySelector({}); }} catch {{}} const box = "
        "found?.getBoundingClientRect();"
        "return box?.width && box.height ? {{x: box.x + scrollX, y: box.y + scrollY, width: box.width, height: "
        "box.height, scale: 1}} : null; }})()",
        json_text(selector.empty() ? ":root" : selector));
    wanted["clip"] = TRY(evaluate(page.session, {{"expression", script}}, 60));
    wanted["captureBeyondViewport"] = true;
    if (wanted["clip"].is_null())
      return fail("the page shows nothing that matches `{}`; give a CSS selector, such as canvas", selector);
  }
  return TRY(call(page.session, "Page.captureScreenshot", std::move(wanted)))["data"];
}

Result<Json> Browser::serve(const Json& request) {
  listen(0);
  const std::string what = request.value("do", "");
  if (what == "open") return open_page(request);
  if (what == "adopt") return adopt_pages(request.value("reload", false));
  if (what == "pages") return list_pages();
  if (what == "call") {
    const auto found = realms_.find(request.value("realm", 0));
    if (found == realms_.end()) return fail("the page has closed, or gone to another address; try again");
    const Realm realm = found->second;
    const std::string script = std::format("{}?.{}({})", recorder_object, request.value("method", ""),
                                           json_text(request.value("argument", Json())));
    return evaluate(realm.session, {{"expression", script}, {"contextId", realm.context}},
                    request.value("seconds", 60.0));
  }
  const Page& page = pages_.at(request.value("page", 0));
  return what == "screenshot" ? screenshot(page, request) : call("", "Target.closeTarget", {{"targetId", page.target}});
}

}  // namespace gpuwhy::browser
