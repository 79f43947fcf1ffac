#include "probe/products.h"

#include <algorithm>
#include <cmath>

namespace gpuwhy::probe {
namespace {

using interpreter::Output;
using interpreter::Value;
using SlotVisitor = std::function<void(const Value&, uint32_t location, uint32_t component)>;

bool is_scalar(const Value& value) {
  return value.kind != Value::Kind::list && value.kind != Value::Kind::record;
}

// A scalar or a vector begins at a location of its own, and takes two if it has over four slots.
void visit_slots(const Value& value, uint32_t& location, uint32_t first_component, const SlotVisitor& visit) {
  const bool is_vector = value.kind == Value::Kind::list && !value.type.contains('[') && !value.items.empty() &&
                         is_scalar(value.items.front());
  if (!is_vector && !is_scalar(value)) {
    for (const Value& item : value.items) visit_slots(item, location, first_component, visit);
    return;
  }
  uint32_t slot = first_component;
  each_scalar(value, [&](const Value& scalar) {
    visit(scalar, location + slot / 4, slot % 4);
    slot += scalar.bits == 64 ? 2 : 1;
  });
  location += (slot + 3) / 4;
}

// Of an output or a store.
void take_causes(const auto& result, Product& product) {
  product.place = result.place;
  product.reads.insert(result.dependencies.data.begin(), result.dependencies.data.end());
  product.reads.insert(result.dependencies.control.begin(), result.dependencies.control.end());
  if (!product.not_finite) product.not_finite = result.not_finite;
}

Product whole_product(const auto& result) {
  Product product;
  const std::vector<double> numbers = result.value.flattened();
  std::copy_n(numbers.begin(), std::min(numbers.size(), product.value.size()), product.value.begin());
  take_causes(result, product);
  return product;
}

}  // namespace

void each_scalar(const Value& value, const std::function<void(const Value&)>& visit) {
  if (is_scalar(value)) visit(value);
  for (const Value& item : value.items) each_scalar(item, visit);
}

void each_slot(const Output& output, const SlotVisitor& visit) {
  if (uint32_t next = output.location.value_or(0); output.location)
    visit_slots(output.value, next, output.component, visit);
}

std::optional<Product> product_at(const interpreter::Outcome& outcome, uint32_t location) {
  Product product;
  bool any = false;
  for (const Output& output : outcome.outputs) {
    bool reaches = false;
    each_slot(output, [&](const Value& scalar, uint32_t its_location, uint32_t component) {
      if (!output.written || its_location != location) return;
      (output.index == 0 ? product.value : product.second)[component] = scalar.real;
      reaches = true;
    });
    if (reaches) take_causes(output, product);
    any |= reaches;
  }
  // One array may feed several targets.
  if (all_finite(product.value) && all_finite(product.second)) product.not_finite.reset();
  return any ? std::optional(product) : std::nullopt;
}

std::optional<Product> built_in_product(const interpreter::Outcome& outcome, uint32_t built_in) {
  const auto found = std::ranges::find(outcome.outputs, std::optional(built_in), &Output::built_in);
  return found != outcome.outputs.end() && found->written ? std::optional(whole_product(*found)) : std::nullopt;
}

Product product_of(const interpreter::Store& store) {
  return whole_product(store);
}

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

}  // namespace gpuwhy::probe
