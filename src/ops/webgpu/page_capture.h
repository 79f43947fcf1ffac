#pragma once

#include "browser/page.h"
#include "ops/webgpu/pages.h"

namespace gpuwhy::ops::web {

Result<browser::Options> browser_options_in(const Args& args);
// A path becomes a file's URL, and a bare host an HTTP one.
std::string url_in(const Args& args);
Result<Json> plan_in(const Args& args);
// Once the tab has the plan.
Result<void> save_capture(browser::Tab& tab, const Path& output, const Args& args, const Front& front);

}  // namespace gpuwhy::ops::web
