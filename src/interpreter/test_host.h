#pragma once

// A host for tests. A texel tells where it is: (x, y, z + layer + sample, level), unless `texel` says otherwise.

#include <bit>
#include <functional>
#include <map>

#include "interpreter/interpreter.h"

namespace gpuwhy::interpreter {

struct TestHost : Host {
  static constexpr uint64_t address_step = 0x10000;  // a buffer's address is its number times this

  std::function<std::optional<double>(uint32_t lane, const InputRequest&)> inputs;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> built_ins;  // by number and element
  std::map<uint64_t, Bytes> buffers;
  std::map<uint32_t, uint64_t> aliases;  // the buffer at a binding, where that is not the binding's own number
  Bytes push_constants;
  std::optional<ImageView> view = ImageView{.extent = {8, 8, 1}};
  Sampler sampler;
  std::optional<Texel> texel;

  Result<std::optional<uint64_t>> input(uint32_t lane, const InputRequest& request) override {
    const std::optional<double> value = inputs ? inputs(lane, request) : std::nullopt;
    if (!value) return std::nullopt;
    if (request.number != Number::real) return static_cast<int64_t>(*value);
    return std::bit_cast<uint32_t>(static_cast<float>(*value));
  }
  Result<std::optional<uint32_t>> built_in(uint32_t /*lane*/, uint32_t number, uint32_t element) override {
    const auto found = built_ins.find({number, element});
    return found != built_ins.end() ? std::optional(found->second) : std::nullopt;
  }
  Result<std::optional<BufferRange>> bound_buffer(const Descriptor& descriptor) override {
    return range(aliases.contains(descriptor.binding) ? aliases[descriptor.binding] : descriptor.binding, 0);
  }
  Result<std::optional<BufferRange>> addressed_buffer(uint64_t address) override {
    return range(address / address_step, address % address_step);
  }
  Result<bool> read_buffer(uint64_t buffer, uint64_t offset, std::span<uint8_t> into) override {
    if (!copy(buffers.at(buffer), offset, into)) std::abort();  // the interpreter promises to stay within the range
    return true;
  }
  Result<bool> read_push_constants(uint64_t offset, std::span<uint8_t> into) override {
    return copy(push_constants, offset, into);
  }
  Result<std::optional<ImageView>> bound_image(const Descriptor& /*descriptor*/) override { return view; }
  Result<std::optional<Sampler>> bound_sampler(const Descriptor& /*descriptor*/) override { return sampler; }
  Result<std::optional<Texel>> read_texel(const Descriptor& /*image*/, const TexelPlace& at) override {
    const auto within = [&](uint32_t value, uint32_t axis) {
      return value < std::max(view->extent[axis] >> at.level, 1U);
    };
    if (at.level >= view->levels || !within(at.x, 0) || !within(at.y, 1) || !within(at.z, 2) ||
        at.layer >= view->layers || at.sample >= view->samples)
      std::abort();
    return texel.value_or(Texel{1.0 * at.x, 1.0 * at.y, 1.0 * (at.z + at.layer + at.sample), 1.0 * at.level});
  }

 private:
  std::optional<BufferRange> range(uint64_t buffer, uint64_t offset) {
    if (!buffers.contains(buffer) || offset > buffers[buffer].size()) return std::nullopt;
    return BufferRange{.buffer = buffer, .offset = offset, .size = buffers[buffer].size() - offset};
  }
  static bool copy(const Bytes& from, uint64_t offset, std::span<uint8_t> into) {
    if (offset > from.size() || into.size() > from.size() - offset) return false;
    std::memcpy(into.data(), from.data() + offset, into.size());
    return true;
  }
};

}  // namespace gpuwhy::interpreter
