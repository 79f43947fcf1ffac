#pragma once

// What an invocation made for one target, varying or store.

#include <functional>
#include <set>

#include "image/picture.h"
#include "interpreter/interpreter.h"

namespace gpuwhy::probe {

void each_scalar(const interpreter::Value& value, const std::function<void(const interpreter::Value&)>& visit);
// For an output with a location. A 64-bit scalar takes two components.
void each_slot(const interpreter::Output& output,
               const std::function<void(const interpreter::Value&, uint32_t location, uint32_t component)>& visit);

struct Product {
  image::Texel value{};
  image::Texel second{};     // source of blending
  interpreter::Place place;  // that wrote it last
  std::set<uint32_t> reads;  // that it depends on, in any way
  std::optional<interpreter::NotFinite> not_finite;
};

// Each gives nothing if the invocation wrote no such thing.
std::optional<Product> product_at(const interpreter::Outcome& outcome, uint32_t location);
std::optional<Product> built_in_product(const interpreter::Outcome& outcome, uint32_t built_in);
Product product_of(const interpreter::Store& store);

bool all_finite(std::span<const double> numbers);

}  // namespace gpuwhy::probe
