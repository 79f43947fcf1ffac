#pragma once

// The browser that stays open between commands. A process of ours holds it, behind a socket that only the user can
// open.

#include <functional>

#include "browser/chromium.h"

namespace gpuwhy::browser {

// See Browser::serve.
using Ask = std::function<Result<Json>(const Json& request)>;

// Ends any that is open. This forks, so call it before starting threads.
Result<Ask> start_session(const Options& options);
Result<Ask> join_session();
// A browser that we started ends, and one that we attached to is left running. Gives whether there was one.
Result<bool> end_session();

// A private folder of the user's.
Result<Path> session_folder();

}  // namespace gpuwhy::browser
