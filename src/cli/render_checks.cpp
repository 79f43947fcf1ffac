// What is made for others to read: the results of `assert`, and the page of `report`.

#include <format>

#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

void asserted(Json& answer, Text& out) {
  for (Json& file : answer["files"]) {
    out.line(plain(file["file"]), Style::strong);
    for (Json& check : file["checks"]) {
      const bool passed = check["result"] == "passed";
      const char* word = passed ? "ok" : check["result"] == "failed" ? "FAILED" : "ERROR";
      out.line(std::format("  {:6}  {}: {}", word, plain(check["check"]), plain(check["message"])),
               passed ? Style::none : Style::bad);
    }
  }
  const Json counts = answer["counts"];
  std::string total = std::format("{} of {} passed", plain(counts["passed"]), counted(counts["checks"], "check"));
  if (counts["failed"] > 0) total += std::format(", {} failed", plain(counts["failed"]));
  if (counts["errors"] > 0) total += std::format(", {} could not be run", plain(counts["errors"]));
  out.line(total, answer["passed"] == true ? Style::good : Style::bad);
}

void reported(Json& answer, Text& out) {
  out.line(std::format("Wrote {} ({}, {})", plain(answer["file"]), byte_size(answer["bytes"]),
                       counted(answer["pictures"], "picture")));
  for (const Json& lack : answer["missing"]) out.line("Left out " + plain(lack), Style::faint);
}

}  // namespace

Renderers check_renderers() {
  return {{"assert", asserted}, {"report", reported}};
}

}  // namespace gpuwhy::cli
