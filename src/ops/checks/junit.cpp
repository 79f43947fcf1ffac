// JUnit's XML, as CI servers read it: a suite for each capture, and a case for each check.

#include "ops/checks/check.h"

namespace gpuwhy::ops::checks {
namespace {

// XML has no way to write most control characters, U+FFFE or U+FFFF, or bytes that are not UTF-8.
std::string xml_text(const Json& value) {
  const auto valid = Json::parse(json_text(value)).get<std::string>();
  std::string text;
  for (std::string_view rest = valid; !rest.empty(); rest.remove_prefix(1)) {
    const auto byte = static_cast<uint8_t>(rest.front());
    if (rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf")) {
      text += "\xef\xbf\xbd";
      rest.remove_prefix(2);
    } else if (std::string_view("<>&\"'\t\n\r").contains(rest.front())) {
      text += std::format("&#{};", byte);
    } else if (byte < ' ' || byte == 0x7f) {
      text += std::format("\\x{:02x}", byte);
    } else {
      text += rest.front();
    }
  }
  return text;
}

std::string tally_attributes(const Json& counts) {
  return std::format(R"(tests="{}" failures="{}" errors="{}" skipped="0")", counts.value("checks", 0),
                     counts.value("failed", 0), counts.value("errors", 0));
}

}  // namespace

std::string junit_report(const Json& answer) {
  std::string xml = std::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"gpuwhy\" {}>\n",
                                tally_attributes(answer.at("counts")));
  for (const Json& file : answer.at("files")) {
    const std::string name = xml_text(file.at("file"));
    xml += std::format("  <testsuite name=\"{}\" {} time=\"{:.3f}\">\n", name, tally_attributes(file.at("counts")),
                       file.value("seconds", 0.0));
    for (const Json& check : file.at("checks")) {
      xml += std::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n", name,
                         xml_text(check.at("check")), check.value("seconds", 0.0));
      const std::string message = xml_text(check.at("message"));
      if (check.at("result") == "passed") {
        xml += std::format("      <system-out>{}</system-out>\n", message);
      } else {
        xml += std::format("      <{0} type=\"{1}\" message=\"{2}\">{2}</{0}>\n",
                           check.at("result") == "failed" ? "failure" : "error", xml_text(check.at("kind")), message);
      }
      xml += "    </testcase>\n";
    }
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace gpuwhy::ops::checks
