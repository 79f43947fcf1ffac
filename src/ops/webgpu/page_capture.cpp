#include "ops/webgpu/page_capture.h"

#include "base/interrupt.h"
#include "browser/browser.h"
#include "import/webgpu/wgpuc.h"
#include "launch/manifests.h"
#include "ops/spot.h"

namespace gpuwhy::ops::web {

Params browser_params() {
  return {{"browser", Type::text, "PATH", "Chromium or Chrome (default: GPUWHY_BROWSER, else the first on the PATH)"},
          {"browser_flag", Type::texts, "FLAG", "one more flag for the browser, written as --browser-flag=--lang=de"},
          {"window", Type::flag, "", "show the browser's window"},
          {"software", Type::flag, "", "have the browser use its software GPU, as it does on a machine with no other"},
          {"viewport", Type::text, "WIDTH,HEIGHT", "the size of the page"}};
}

Params payload_params() {
  return {{"profile_passes", Type::flag, "", "time a page's passes in the browser"},
          {.name = "payloads",
           .value = "WHICH",
           .help = "whose contents a page's capture keeps (default: all)",
           .choices = {"all", "none", "buffers", "textures"}},
          {"pass_label", Type::text, "REGEX", "keep only the contents that passes with such a label use"},
          {.name = "pass_type",
           .value = "TYPE",
           .help = "keep only the contents that passes of this type use",
           .choices = {"render", "compute"}},
          {"max_buffer_size", Type::integer, "BYTES", "keep only this much of each buffer and each write"},
          {"max_texture_size", Type::integer, "BYTES", "leave out mip levels that are larger than this"}};
}

Result<browser::Options> browser_options_in(const Args& args) {
  browser::Options options = Json::object();
  for (const char* key : {"browser", "browser_flag", "window", "software"}) TRY(args.at_most_one({"attach", key}));
  for (const char* key : {"attach", "browser", "browser_flag", "window", "software"}) {
    if (args.has(key)) options[key] = args.values()[key];
  }
  // The process that holds a browser works in another folder.
  if (args.text("browser").value_or("").contains('/'))
    options["browser"] = std::filesystem::absolute(*args.text("browser")).string();
  if (const auto typed = args.text("viewport")) {
    const auto size = parse_numbers<uint16_t, 2>(replaced(*typed, "x", ","));
    if (!size || std::ranges::contains(*size, 0))
      return fail("--viewport cannot be `{}`; give a width and a height, such as 1280,720", *typed);
    options["viewport"] = *size;
  }
  return options;
}

std::string url_in(const Args& args) {
  std::string typed = args.text("url").value_or("");
  if (launch::is_file(typed))
    return "file://" +
           replaced(replaced(replaced(std::filesystem::absolute(typed).string(), "%", "%25"), "#", "%23"), "?", "%3F");
  return typed.contains("://") || typed.starts_with("about:") || typed.starts_with("data:") ? typed : "http://" + typed;
}

Result<Json> plan_in(const Args& args) {
  for (const std::string_view by_frame : {"frame", "frames"}) {
    for (const std::string_view by_submit : {"submit", "submits"}) TRY(args.at_most_one({by_frame, by_submit}));
  }
  const bool by_submit = args.has("submit") || args.has("submits");
  Json plan{{"unit", by_submit ? "submit" : "frame"},
            {"count", args.integer(by_submit ? "submits" : "frames").value_or(1)}};
  if (args.has("url")) plan["first"] = args.integer(by_submit ? "submit" : "frame").value_or(0);
  for (const auto& [ours, theirs] : {std::pair("profile_passes", "profile"),
                                     {"payloads", "payloads"},
                                     {"pass_label", "passLabel"},
                                     {"pass_type", "passType"},
                                     {"max_buffer_size", "maxBufferSize"},
                                     {"max_texture_size", "maxTextureSize"}}) {
    if (args.has(ours)) plan[theirs] = args.values()[ours];
  }
  return plan;
}

Result<void> save_capture(browser::Tab& tab, const Path& output, const Args& args, const Front& front) {
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  TRY(tab.save_capture(folder.path() / "recording", args.number("timeout"), front.progress));
  TRY(import::import_wgpuc(folder.path() / "recording", "the page's recording", folder.path() / "capture", output));
  return replace_file(folder.path() / "capture", output);
}

Result<void> capture_url(const Args& args, const Front& front) {
  for (const char* key : {"command", "on_demand", "label", "programmatic", "callstacks", "validate", "gl", "gpu",
                          "keep_running", "cwd", "env"})
    TRY(args.at_most_one({"url", key}));
  const Json plan = TRY(plan_in(args));
  const Path output = args.text("output").value_or("");
  // Before the long part.
  TRY(TemporaryFolder::beside(output));
  const InterruptGuard guard;
  const std::unique_ptr<browser::Browser> browser = TRY(browser::Browser::open(TRY(browser_options_in(args))));
  browser::Tab tab =
      TRY(browser::Tab::open([&](const Json& request) { return browser->serve(request); }, url_in(args), plan));
  Result<void> saved = save_capture(tab, output, args, front);
  if (args.has("attach")) std::ignore = browser->serve({{"do", "close"}, {"page", tab.id()}});
  return saved;
}

}  // namespace gpuwhy::ops::web
