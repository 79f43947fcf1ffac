#pragma once

#include <string_view>
#include <vector>

namespace gpuwhy::wgsl {

// The words, numbers and single signs of a source, which must outlive this. Any text has them.
class Tokens {
 public:
  explicit Tokens(std::string_view source);

  // Empty outside the source.
  std::string_view operator[](size_t index) const { return index < all_.size() ? all_[index] : std::string_view(); }
  [[nodiscard]] size_t size() const { return all_.size(); }
  [[nodiscard]] size_t offset_of(size_t index) const;
  [[nodiscard]] bool is_name(size_t index) const;
  // For a round, square or curly bracket, the token after the one that closes it. For any other token, the next.
  [[nodiscard]] size_t after(size_t index) const { return index < ends_.size() ? ends_[index] : all_.size(); }
  // The token after the list in angle brackets that begins here, if one does.
  [[nodiscard]] size_t after_template(size_t index) const;
  // The first of these signs from here on that no bracket holds, or the end.
  [[nodiscard]] size_t find(size_t index, std::string_view signs) const;

 private:
  std::string_view source_;
  std::vector<std::string_view> all_;
  std::vector<size_t> ends_;
};

}  // namespace gpuwhy::wgsl
