#pragma once

// Whether a new shader fits the pipelines that it goes into.

#include "edit/replace.h"

namespace gpuwhy::edit {

// Fails if it uses a descriptor or push constants that a layout does not give it, which may crash a driver.
Result<void> check_layouts(analysis::Catalog& catalog, const Replacement& replacement);

// The inputs that a stage would read but no longer be given, with `all` in place. Their values are undefined.
Result<std::set<std::string>> new_mismatches(analysis::Catalog& catalog, const Replacement& replacement,
                                             const Replacements& all);

}  // namespace gpuwhy::edit
