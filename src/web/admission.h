#pragma once

// Decides who may talk to the server. Any page in the user's browser, and any other user of the machine, can reach it.

#include <atomic>

#include "base/result.h"

namespace gpuwhy::web {

// A header that was not sent is empty.
struct Caller {
  std::string host;
  std::string origin;
  std::string token;
};

class Admission {
 public:
  Admission();

  [[nodiscard]] const std::string& token() const { return token_; }
  // Stands in for the token once, on a browser's command line, which other users can read.
  [[nodiscard]] const std::string& ticket() const { return ticket_; }

  [[nodiscard]] Result<void> check(const Caller& caller) const;
  // Whether the caller holds the ticket, which is then used up.
  [[nodiscard]] bool redeem(const Caller& caller);

 private:
  std::string token_;
  std::string ticket_;
  std::atomic_flag redeemed_;
};

}  // namespace gpuwhy::web
