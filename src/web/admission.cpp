#include "web/admission.h"

#include <algorithm>
#include <array>
#include <random>

#include "base/text.h"

namespace gpuwhy::web {
namespace {

constexpr auto loopback_names = std::to_array<std::string_view>({"127.0.0.1", "localhost", "[::1]"});

std::string new_secret() {
  std::random_device random("/dev/urandom");
  return std::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// Takes the same time wherever the two differ.
bool is_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  unsigned difference = 0;
  for (size_t at = 0; at < secret.size(); ++at) difference |= static_cast<unsigned>(given[at] ^ secret[at]);
  return difference == 0;
}

// With any port, since a tunnel may have its own.
bool is_loopback(std::string_view host) {
  const size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && parse_number<uint16_t>(host.substr(colon + 1))) host = host.substr(0, colon);
  return std::ranges::contains(loopback_names, lower_case(host));
}

Result<void> check_sender(const Caller& caller) {
  if (!is_loopback(caller.host))
    return fail("the viewer answers only to the names 127.0.0.1 and localhost; from another machine, use `ssh -L`");
  if (!caller.origin.empty() && caller.origin != "http://" + caller.host)
    return fail("the request comes from another site's page; open the address that `gpuwhy view` printed");
  return {};
}

}  // namespace

Admission::Admission() : token_(new_secret()), ticket_(new_secret()) {}

Result<void> Admission::check(const Caller& caller) const {
  TRY(check_sender(caller));
  if (is_secret(caller.token, token_)) return {};
  return fail("the token is missing, or is of an earlier run; open the whole address that `gpuwhy view` printed");
}

bool Admission::redeem(const Caller& caller) {
  return check_sender(caller) && is_secret(caller.token, ticket_) && !redeemed_.test_and_set();
}

}  // namespace gpuwhy::web
