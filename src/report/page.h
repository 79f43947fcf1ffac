#pragma once

// One page to attach to a bug. It has no script, and refers to nothing outside itself.

#include <map>
#include <string>
#include <vector>

#include "base/json.h"

namespace gpuwhy::report {

// Each Json is the answer of the operation of that name, or null.
struct Contents {
  std::string title;
  Json info;
  Json passes;
  Json profile;
  Json recording;  // `profile` of a timing capture
  Json lint;
  Json nan;
  Json validate;
  Json crash;
  std::string picture;  // a PNG, or empty
  std::string picture_caption;
  std::map<int64_t, std::string> thumbnails;  // by the pass's id
  std::vector<std::string> notes;             // doubts that the operations raised
  std::vector<std::string> missing;           // what could not be found out, and why
};

std::string page_of(Contents contents);

}  // namespace gpuwhy::report
