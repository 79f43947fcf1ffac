// The image instructions. sampling.cpp has the mathematics.

#include "interpreter/machine.h"

namespace gpuwhy::interpreter {
namespace {

using spv::Dim;

constexpr size_t most_texels = 1 << 20;

// Of a coordinate, without its layer.
uint32_t dimensions_of(const Type& image) {
  switch (image.dimension) {
    case Dim::Dim1D:
    case Dim::Buffer: return 1;
    case Dim::Dim3D:
    case Dim::Cube: return 3;
    default: return 2;
  }
}

Offset integers(const Operand& from, uint32_t first = 0, uint32_t count = 3) {
  Offset all{};
  for (uint32_t i = 0; i < count && first + i < from.size; ++i) all[i] = sign_extended(from.sint(first + i), 32);
  return all;
}

// Nothing if it is outside the view.
std::optional<TexelPlace> place_in(const ImageView& view, const Type& type, Offset at, int64_t level, int64_t sample) {
  const uint32_t dimensions = type.dimension == Dim::Cube ? 2 : dimensions_of(type);
  const int64_t layer = dimensions < 3 && (type.arrayed || type.dimension == Dim::Cube) ? at[dimensions] : 0;
  const auto within = [](int64_t value, uint32_t size) { return value >= 0 && value < size; };
  if (!within(level, view.levels) || !within(layer, view.layers) || !within(sample, view.samples)) return std::nullopt;
  for (uint32_t axis = 0; axis < 3; ++axis) {
    if (axis >= dimensions) at[axis] = 0;
    if (!within(at[axis], extent_at(view, level)[axis])) return std::nullopt;
  }
  const auto narrow = [](int64_t value) { return static_cast<uint32_t>(value); };
  return TexelPlace{narrow(at[0]), narrow(at[1]), narrow(at[2]), narrow(layer), narrow(level), narrow(sample)};
}

// The same through every view of the image.
std::array<uint64_t, 4> key_of(const ImageView& view, const Type& type, const TexelPlace& place) {
  const auto pair = [](uint64_t high, uint32_t low) { return high << 32 | low; };
  if (type.dimension == Dim::Buffer) return {view.image, uint64_t{view.base_layer} + place.x, 0, ~uint64_t{0}};
  return {view.image, pair(place.x, place.y), pair(place.z, view.base_layer + place.layer),
          pair(view.base_level + place.level, place.sample)};
}

// What a channel holds after a store, where the shader declares the format.
double as_stored(double value, spv::ImageFormat format) {
  using enum spv::ImageFormat;
  const auto fixed = [&](double low, double steps) { return std::nearbyint(clamped(value, low, 1) * steps) / steps; };
  if (format == Rgba16f || format == Rg16f || format == R16f) return rounded(value, 16);
  if (format == Rgba8 || format == Rg8 || format == R8) return fixed(0, 255);
  if (format == Rgba16 || format == Rg16 || format == R16) return fixed(0, 65535);
  if (format == Rgba8Snorm || format == Rg8Snorm || format == R8Snorm) return fixed(-1, 127);
  if (format == Rgba16Snorm || format == Rg16Snorm || format == R16Snorm) return fixed(-1, 32767);
  return value;
}

std::string image_name(const Module& module, const Variable& variable, const Descriptor& descriptor) {
  const std::string name = module.spelled(variable.id);
  return variable.type->of_descriptors ? name + "[" + std::to_string(descriptor.element) + "]" : name;
}

}  // namespace

struct Machine::ImageOperands {
  Operand bias, lod, dx, dy, offset, offsets, sample, min_lod;
  std::vector<Cell> all;
};

Machine::ImageOperands Machine::image_operands(const Lane& lane, const Code& code, size_t first) const {
  using enum spv::ImageOperandsShift;
  ImageOperands found;
  size_t at = first + 1;
  const auto has = [&](spv::ImageOperandsShift bit) { return (code[first] >> static_cast<uint32_t>(bit) & 1) != 0; };
  const auto take = [&](Operand& into, bool present) {
    if (!present && into.type != nullptr) return;
    into = operand(lane, present ? code[at++] : 0);
    for (uint32_t i = 0; i < std::min(into.size, 8U); ++i) found.all.push_back(into[i]);
  };
  take(found.bias, has(Bias));
  take(found.lod, has(Lod));
  take(found.dx, has(Grad));
  take(found.dy, has(Grad));
  take(found.offset, has(ConstOffset) || has(spv::ImageOperandsShift::Offset));
  take(found.offsets, has(ConstOffsets));
  take(found.sample, has(Sample));
  take(found.min_lod, has(MinLod));
  at += size_t{has(MakeTexelAvailable)} + size_t{has(MakeTexelVisible)};
  take(found.offsets, has(Offsets));
  return found;
}

Machine::Image Machine::image_of(const Cell& handle) {
  const Variable& variable = module_.variable(handle.bits);
  Image image{.type = variable.type,
              .variable = &variable,
              .descriptor = descriptor_of(variable, handle.bits),
              .choice = provenance_.chose(handle.source)};
  while (image.type->kind == Type::Kind::array) image.type = image.type->element;
  if (image.type->kind == Type::Kind::sampled_image) image.type = image.type->element;
  if (image.type->kind != Type::Kind::image) return image;
  const auto [found, is_new] = images_.try_emplace(image.descriptor);
  if (is_new) found->second = ask(host_.bound_image(image.descriptor));
  if (found->second) image.view = &*found->second;
  return image;
}

bool Machine::use_image(Lane& lane, const Code& code) {
  const std::span<Cell> out = result(lane, code);
  const Operand coordinate = operand(lane, code[1]);
  switch (code.op) {
    case Op::OpImageSampleExplicitLod:
    case Op::OpImageSampleDrefExplicitLod:
    case Op::OpImageSampleProjExplicitLod:
    case Op::OpImageSampleProjDrefExplicitLod:
    case Op::OpImageGather:
    case Op::OpImageDrefGather: sample(lane, code, {}); return true;
    case Op::OpImageQuerySize:
    case Op::OpImageQuerySizeLod:
    case Op::OpImageQueryLevels:
    case Op::OpImageQuerySamples: query(lane, code); return true;
    case Op::OpImageTexelPointer: {
      if (out.size() != 5) return false;
      out[0] = operand(lane, code[0])[0];
      for (uint32_t i = 0; i < 3; ++i)
        out[1 + i] = {.bits = static_cast<uint64_t>(integers(coordinate)[i]), .source = coordinate[i].source};
      out[4] = operand(lane, code[2])[0];
      return true;
    }
    case Op::OpImageFetch:
    case Op::OpImageRead:
    case Op::OpImageWrite: break;
    default: return false;
  }

  const Image image = image_of(operand(lane, code[0])[0]);
  const ImageOperands more = image_operands(lane, code, code.op == Op::OpImageWrite ? 3 : 2);
  Source chose = join(choice(coordinate), provenance_.chose(provenance_.join(more.all)));
  Offset at = integers(coordinate);
  for (uint32_t axis = 0; axis < 3; ++axis) at[axis] += integers(more.offset)[axis];
  for (uint32_t axis = 0; axis < 2 && image.type->dimension == Dim::SubpassData; ++axis) {
    const std::optional<uint32_t> pixel = ask(host_.built_in(lane.index, uint32_t(spv::BuiltIn::FragCoord), axis));
    at[axis] += to_integer(to_real(pixel.value_or(0), 32));
    if (!pixel) chose = join(chose, provenance_.doubt(code, missing, "the fragment's position is not known"));
  }
  if (code.op == Op::OpImageWrite) {
    write_texel(lane, code, image, at, more.sample.sint(), operand(lane, code[2]), join(chose, lane.control));
  } else {
    fetch(lane, code, image, at, more.lod.sint(), more.sample.sint(), *code.type, out);
    taint(out, chose);
  }
  return true;
}

Source Machine::read_tap(const Image& image, Tap& tap, Read& read, uint32_t& origin) {
  ++extra_work_;
  if (!texels_.empty()) {
    if (const auto stored = texels_.find(key_of(*image.view, *image.type, tap.place)); stored != texels_.end()) {
      tap.value = stored->second.value;
      origin = earlier(origin, stored->second.origin);
      return stored->second.source;
    }
  }
  const std::optional<Texel> texel = ask(host_.read_texel(image.descriptor, tap.place));
  tap.value = texel.value_or(Texel{});
  read.missing |= !texel;
  return 0;
}

void Machine::finish_image_read(Lane& lane, const Code& code, const Image& image, Read read, const Texel& texel,
                                const Type& type, std::span<Cell> into, Source source, uint32_t origin) {
  if (image.view == nullptr) {
    read.missing = true;
    source = join(source, provenance_.doubt(code, missing, "has no image that is known", image.variable->id));
  } else if (read.missing) {
    source = join(source,
                  provenance_.doubt(code, missing, "has texels or a sampler that are not known", image.variable->id));
  } else if (read.out_of_bounds) {
    source = join(source, provenance_.doubt(code, undefined, "is read out of bounds", image.variable->id));
  }
  for (size_t i = 0; i < into.size(); ++i) {
    const double value = texel[i % 4];
    const uint64_t bits = type.is_real() ? from_real(value, type.bits) : to_integer(std::nearbyint(value));
    into[i] = {.bits = bits & low_bits(type.bits), .source = source, .origin = std::isfinite(value) ? 0 : origin};
  }
  read.from = Read::From::image;
  read.name = image_name(module_, *image.variable, image.descriptor);
  read.descriptor = image.descriptor;
  const Source noted = note_read(lane, code, std::nullopt, std::move(read), 0, type, into);
  find_origin(lane, code, type, into, noted);
  taint(into, join(noted, image.choice));
}

void Machine::fetch(Lane& lane, const Code& code, const Image& image, Offset at, int64_t level, int64_t sample,
                    const Type& type, std::span<Cell> into) {
  Read read;
  const uint32_t count = std::min(dimensions_of(*image.type) + (image.type->arrayed ? 1 : 0), 3U);
  for (uint32_t axis = 0; axis < count; ++axis) read.coordinate.push_back(static_cast<double>(at[axis]));
  Texel texel{};
  Source source = 0;
  uint32_t origin = 0;
  if (image.view != nullptr && !image.view->null) {
    const std::optional<TexelPlace> place = place_in(*image.view, *image.type, at, level, sample);
    read.out_of_bounds = !place;
    Tap tap{.place = place.value_or(TexelPlace{}), .value = {0, 0, 0, image.view->channels < 4 ? 1.0 : 0.0}};
    if (place) {
      source = read_tap(image, tap, read, origin);
      read.taps.push_back(tap);
    }
    texel = swizzled(*image.view, tap.value);
  }
  finish_image_read(lane, code, image, std::move(read), texel, type, into, source, origin);
}

Source Machine::add_derivatives(const Lane& lane, const Code& code, Lanes quad, bool projective, Sampling& sampling) {
  Source source = 0;
  for (uint32_t i = 0; i < sampling.dimensions; ++i) {
    for (uint32_t axis = 0; axis < 2; ++axis) {
      const Slope found =
          coordinate_slope(lane, code, quad, axis, i, projective ? std::optional(sampling.dimensions) : std::nullopt);
      (axis == 0 ? sampling.dx : sampling.dy)[i] = found.value;
      // A neighbour's reads only choose the level, and would crowd out this lane's, so they count only when in doubt.
      if (provenance_.doubts(found.source) != 0) source = join(source, found.source);
    }
  }
  return source;
}

void Machine::sample(Lane& lane, const Code& code, Lanes quad) {
  const Op op = code.op;
  const bool projective = op >= Op::OpImageSampleProjImplicitLod && op <= Op::OpImageSampleProjDrefExplicitLod;
  const bool gathers = op == Op::OpImageGather || op == Op::OpImageDrefGather;
  const bool compares = op == Op::OpImageSampleDrefImplicitLod || op == Op::OpImageSampleDrefExplicitLod ||
                        op == Op::OpImageSampleProjDrefImplicitLod || op == Op::OpImageSampleProjDrefExplicitLod ||
                        op == Op::OpImageDrefGather;
  const Operand handles = operand(lane, code[0]);
  const Operand coordinate = operand(lane, code[1]);
  const Operand third = operand(lane, compares || gathers ? code[2] : 0);
  const ImageOperands more = image_operands(lane, code, compares || gathers ? 3 : 2);
  if (gathers && (more.lod.size != 0 || more.bias.size != 0))
    return refuse(code, "OpImageGather with a level or a bias");
  const Image image = image_of(handles[0]);
  const std::span<Cell> out = result(lane, code);

  Read read{.sampler = descriptor_of(module_.variable(handles[1].bits), handles[1].bits)};
  std::optional<Sampler> state;
  if (image.view != nullptr && !image.view->null) {
    const auto [found, is_new] = samplers_.try_emplace(*read.sampler);
    if (is_new) found->second = ask(host_.bound_sampler(*read.sampler));
    state = found->second;
    read.missing = !state;
  }

  Sampling at{.dimensions = dimensions_of(*image.type),
              .cube = image.type->dimension == Dim::Cube,
              .bias = more.bias.real(),
              .offset = integers(more.offset)};
  const double divisor = projective ? coordinate.real(at.dimensions) : 1;
  for (uint32_t axis = 0; axis < at.dimensions; ++axis) {
    at.coordinate[axis] = rounded(coordinate.real(axis) / divisor, 32);
    at.dx[axis] = more.dx.real(axis);
    at.dy[axis] = more.dy.real(axis);
  }
  const uint32_t used = std::min(at.dimensions + (image.type->arrayed || projective ? 1 : 0), coordinate.size);
  for (uint32_t i = 0; i < used; ++i) read.coordinate.push_back(coordinate.real(i));
  if (image.type->arrayed) at.layer = coordinate.real(at.dimensions);
  if (more.lod.size != 0) at.lod = more.lod.real();
  if (more.min_lod.size != 0) at.min_lod = more.min_lod.real();
  if (compares) at.reference = rounded(third.real() / divisor, 32);
  if (gathers) at.gather = compares ? 0 : third.uint() % 4;
  if (more.offsets.size != 0) {
    at.gather_offsets.emplace();
    for (uint32_t i = 0; i < 4; ++i) (*at.gather_offsets)[i] = integers(more.offsets, 2 * i, 2);
  }

  Source chose =
      join(join(provenance_.join(coordinate.all().first(used)), provenance_.join(more.all)), handles[1].source);
  Source source = third[0].source;
  uint32_t origin = 0;
  Texel texel{};
  if (state) {
    if (!quad.empty()) {
      const Source neighbours = add_derivatives(lane, code, quad, projective, at);
      if (op == Op::OpImageQueryLod || lod_matters(*image.view, *state)) chose = join(chose, neighbours);
    }
    if (!std::ranges::all_of(at.coordinate, [](double value) { return std::isfinite(value); }))
      chose = join(chose, provenance_.doubt(code, undefined, "is sampled at a NaN or an infinity", image.variable->id));
    if (compares && !state->compare)
      source = join(source, provenance_.doubt(code, undefined, "needs a sampler that compares", image.variable->id));

    Footprint footprint = find_footprint(*image.view, *state, at, variation_);
    if (!gathers) read.lod = footprint.lod;
    if (op == Op::OpImageQueryLod) {
      // Constant coordinates give the least number that the device has, and not an infinity.
      texel = {footprint.level, clamped(footprint.raw_lod, -0x1p15, 0x1p15)};
    } else {
      for (Footprint::Part& part : footprint.parts) {
        if (!part.tap.border) source = join(source, read_tap(image, part.tap, read, origin));
        read.taps.push_back(part.tap);
      }
      texel = filter(*image.view, *state, at, footprint, variation_);
    }
  }
  finish_image_read(lane, code, image, std::move(read), texel, *code.type, out, source, origin);
  taint(out, provenance_.chose(chose));
}

void Machine::write_texel(Lane& lane, const Code& code, const Image& image, Offset at, int64_t sample,
                          const Operand& value, Source control) {
  if (lane.helper || value.size == 0) return;
  control = join(join(control, image.choice), lane.doubted);
  std::optional<TexelPlace> place;
  if (image.view == nullptr) {
    control = join(control, provenance_.doubt(code, missing, "has no image that is known", image.variable->id));
  } else if (!image.view->null) {
    place = place_in(*image.view, *image.type, at, 0, sample);
  }
  const TexelPlace outside{static_cast<uint32_t>(at[0]), static_cast<uint32_t>(at[1]), static_cast<uint32_t>(at[2])};
  const std::string name = image_name(module_, *image.variable, image.descriptor);
  const uint32_t noted = note_store(lane, code,
                                    {.to = Store::To::image,
                                     .name = name,
                                     .descriptor = image.descriptor,
                                     .texel = place.value_or(outside),
                                     .out_of_bounds = image.view != nullptr && !place},
                                    value, control);
  if (tracing(lane)) trace_.change(name, *value.type, value.all());
  if (!place) return;

  StoredTexel& stored = texels_[key_of(*image.view, *image.type, *place)];
  if (stored.store != 0) stores_[stored.store - 1].store.overwritten = true;
  stored = {.value = {0, 0, 0, 1}, .source = join(provenance_.join(value.all()), control), .store = noted};
  for (uint32_t i = 0; i < std::min({value.size, image.view->channels, 4U}); ++i) {
    stored.value[i] = value.type->is_real()                ? as_stored(value.real(i), image.type->format)
                      : value.type->number == Number::sint ? static_cast<double>(value.sint(i))
                                                           : static_cast<double>(value.uint(i));
    stored.origin = earlier(stored.origin, value[i].origin);
  }
  if (texels_.size() > most_texels)
    stop(fail("the shader stores more than {} texels, which is the interpreter's limit; check what bounds its loops",
              most_texels));
}

void Machine::query(Lane& lane, const Code& code) {
  const Image image = image_of(operand(lane, code[0])[0]);
  const Operand level = operand(lane, code.op == Op::OpImageQuerySizeLod ? code[1] : 0);
  Source source = join(image.choice, level[0].source);
  std::array<uint32_t, 4> answer{};
  if (image.view == nullptr) {
    source = join(source, provenance_.doubt(code, missing, "has no image that is known", image.variable->id));
  } else if (image.view->null) {
    answer.fill(0);
  } else if (code.op == Op::OpImageQueryLevels || code.op == Op::OpImageQuerySamples) {
    answer[0] = code.op == Op::OpImageQueryLevels ? image.view->levels : image.view->samples;
  } else if (level.uint() >= image.view->levels) {
    source = join(source, provenance_.doubt(code, undefined, "has no such level", image.variable->id));
  } else {
    const bool cube = image.type->dimension == Dim::Cube;
    std::ranges::copy(extent_at(*image.view, level.uint()), answer.begin());
    answer[cube ? 2 : dimensions_of(*image.type)] = image.view->layers / (cube ? 6 : 1);
  }
  for (size_t i = 0; Cell& cell : result(lane, code))
    cell = {.bits = answer[i++ % 4] & low_bits(code.type->bits), .source = source};
}

}  // namespace gpuwhy::interpreter
