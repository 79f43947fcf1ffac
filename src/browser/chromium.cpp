#include "browser/chromium.h"

#include <ranges>

#include "base/daemon.h"
#include "base/text.h"
#include "base/tool.h"
#include "launch/manifests.h"
#include "launch/process_tree.h"

namespace gpuwhy::browser {
namespace {

constexpr const char* browser_variable = "GPUWHY_BROWSER";
constexpr auto browser_names = std::to_array<std::string_view>(
    {"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"});

constexpr auto usual_flags = std::to_array<std::string_view>(
    {"--remote-debugging-pipe", "--no-first-run", "--no-default-browser-check", "--disable-background-networking",
     "--disable-component-update", "--disable-sync", "--disable-quic", "--disable-breakpad", "--password-store=basic",
     "--autoplay-policy=no-user-gesture-required", "--disable-background-timer-throttling",
     "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding", "--enable-unsafe-webgpu",
     "--enable-features=Vulkan", "--enable-webgpu-developer-features"});
constexpr auto software_flags = std::to_array<std::string_view>(
    {"--use-vulkan=swiftshader", "--use-angle=swiftshader", "--use-webgpu-adapter=swiftshader"});
constexpr auto hardware_flags =
    std::to_array<std::string_view>({"--enable-gpu", "--ignore-gpu-blocklist", "--use-angle=vulkan"});

// The tree ends before its profile is removed.
struct Running {
  TemporaryFolder profile;
  launch::ProcessTree tree;
};

Result<std::string> find_browser(const Options& options, const launch::Environment& environment) {
  std::string named = options.value("browser", environment.get(browser_variable));
  if (named.contains('/') && launch::is_file(named)) return named;
  for (const std::string_view name :
       named.empty() ? std::vector(browser_names.begin(), browser_names.end()) : std::vector<std::string_view>{named}) {
    for (const std::string& folder : environment.list("PATH")) {
      if (launch::is_file(Path(folder) / name)) return (Path(folder) / name).string();
    }
  }
  return fail("{}; install Chromium, or give its path with --browser or {}",
              named.empty() ? "there is no Chromium or Chrome on the PATH"
                            : std::format("the browser `{}` was not found", named),
              browser_variable);
}

bool has_gpu() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/dri/renderD128", ignored) || std::filesystem::exists("/dev/nvidia0", ignored);
}

Result<Started> start(const Options& options) {
  launch::Command command{.environment = launch::Environment::current()};
  std::vector<std::string>& words = command.arguments;
  words.push_back(TRY(find_browser(options, command.environment)));
  TemporaryFolder profile =
      TRY(TemporaryFolder::beside(std::filesystem::absolute(temporary_root()) / "gpuwhy-browser", "gpuwhy-browser-"));
  words.insert(words.end(), usual_flags.begin(), usual_flags.end());
  const bool is_software = options.contains("software") || !has_gpu();
  for (const std::string_view flag : is_software ? software_flags : hardware_flags) words.emplace_back(flag);
  // These would hide the browser's own software GPU from it.
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    if (is_software) command.environment.unset(name);
  }
  if (!options.contains("window")) words.emplace_back("--headless");
  // Chromium refuses to start as root with its sandbox.
  if (user_number() == 0) words.emplace_back("--no-sandbox");
  words.push_back("--user-data-dir=" + profile.path().string());
  for (const std::string& flag : options.value("browser_flag", std::vector<std::string>())) {
    if (flag.contains("remote-debugging"))
      return fail("gpuwhy opens no debugging port; leave out {}, or start the browser yourself and attach", flag);
    words.push_back(flag);
  }
  words.emplace_back("about:blank");
  // Its sockets go there, and a socket's path must be short.
  command.environment.unset("TMPDIR");

  auto [ours, theirs] = TRY(socket_pair());
  command.channel = theirs.get();
  const Path log = *(command.log = profile.path() / "gpuwhy.log");
  launch::ProcessTree tree = TRY(launch::ProcessTree::start(command));
  return Started{Link(std::move(ours), std::make_shared<Running>(std::move(profile), std::move(tree))), log};
}

}  // namespace

Result<Started> start_or_attach(const Options& options) {
  if (!options.contains("attach")) return start(options);
  return Started{TRY(connect_to_port(options["attach"].get<std::string>()))};
}

}  // namespace gpuwhy::browser
