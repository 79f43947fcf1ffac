#include "webgpu/walk.h"

namespace gpuwhy::webgpu {
namespace {

using capture::Kind;

class Walker {
 public:
  explicit Walker(Objects& objects) : objects_(objects) {}

  Result<void> take(const Event& event, const Json& arguments, const std::function<Result<void>(const Step&)>& visit) {
    // A bundle begins with nothing bound, and leaves nothing.
    const bool in_bundle = arguments.contains("bundle");
    if (arguments.contains("begins_bundle") || (in_bundle_ && !in_bundle)) pass_.bound = {};
    in_bundle_ = in_bundle;
    Step step{event, *event.batch, arguments, pass_};
    accesses_ = &step.accesses;
    switch (event.kind) {
      case Kind::pass: begin(event, arguments); break;
      case Kind::state: step.repeats = set(event, arguments); break;
      case Kind::draw:
      case Kind::dispatch: work(event, arguments); break;
      case Kind::copy:
      case Kind::clear: transfer(event.name, arguments); break;
      case Kind::present: texture(Usage::copy_source, objects_.view(id_in(at(arguments, "texture"))), false); break;
      default:
        if (event.name == "end") resolve();
    }
    std::erase_if(step.accesses, [](const Access& one) { return one.resource == no_object; });
    TRY(visit(step));
    if (event.name == "end") pass_ = {};
    return {};
  }

 private:
  Access& texture(Usage usage, const View& view, bool writes, bool whole = false) {
    return accesses_->emplace_back(usage, !writes, writes, view.texture, ByteRange{}, view, whole);
  }

  Access& buffer(Usage usage, const Json& reference, uint64_t offset, uint64_t size, bool writes) {
    const ObjectId id = id_in(reference);
    return accesses_->emplace_back(usage, !writes, writes, id, objects_.bytes_of(id, offset, size), View{}, writes);
  }

  void begin(const Event& event, const Json& descriptor) {
    pass_ = {&event, descriptor, objects_.attachments(descriptor)};
    for (const Attachment& one : pass_.attachments) {
      if (one.slot == "resolve") continue;
      texture(one.clears ? Usage::clear : Usage::load, one.view, one.clears,
              !Texture(objects_[one.view.texture]).is_3d);
    }
  }

  void resolve() {
    for (const Attachment& to : pass_.attachments) {
      for (const Attachment& from : pass_.attachments) {
        if (to.slot != "resolve" || from.slot != "color" || from.number != to.number) continue;
        texture(Usage::resolve_source, from.view, false);
        texture(Usage::resolve, to.view, true, true);
      }
    }
  }

  bool set(const Event& event, const Json& arguments) {
    Bindings& bound = pass_.bound;
    if (event.name == "setPipeline") {
      const ObjectId pipeline = id_in(at(arguments, "pipeline"));
      return std::exchange(bound.pipeline, pipeline) == pipeline;
    }
    if (event.name == "setBindGroup") {
      const ObjectId id = id_in(at(arguments, "bindGroup"));
      const Json& offsets = at(arguments, "dynamicOffsets");
      BoundGroup& group = bound.groups[whole_in(at(arguments, "index"))];
      if (group.id == id && group.offsets == offsets) return id != no_object;
      group = {id, offsets, event.id, objects_.entries(id, offsets)};
      return false;
    }
    if (event.name.ends_with("Buffer")) {
      const ObjectId id = id_in(at(arguments, "buffer"));
      const BoundBuffer now{
          id, objects_.bytes_of(id, whole_in(at(arguments, "offset")), whole_in(at(arguments, "size"), to_the_end)),
          std::string(text_in(at(arguments, "indexFormat")))};
      if (event.name == "setIndexBuffer") return std::exchange(bound.indices, now) == now;
      return std::exchange(bound.vertices[whole_in(at(arguments, "slot"))], now) == now && id != no_object;
    }
    return std::exchange(pass_.settings[event.name], {arguments, event.id}).value == arguments;
  }

  void use_groups() {
    using Declared = wgsl::Binding::Kind;
    for (const wgsl::BindingUse& use : objects_.program(pass_.bound.pipeline).uses) {
      const Entry* entry = pass_.bound.entry_for(use.binding);
      const Declared kind = use.binding.kind;
      if (entry == nullptr || kind == Declared::sampler) continue;
      const Usage usage = kind == Declared::uniform   ? Usage::uniform
                          : kind == Declared::texture ? Usage::sampled
                                                      : Usage::storage;
      accesses_->emplace_back(usage, use.reads, use.writes,
                              use.binding.is_buffer() ? entry->object : entry->view.texture, entry->bytes, entry->view,
                              false, &use.binding);
    }
  }

  void work(const Event& event, const Json& arguments) {
    use_groups();
    const bool indexed = event.name.contains("Indexed");
    if (event.name.ends_with("Indirect")) {
      const uint64_t numbers = event.kind == Kind::dispatch ? 3 : indexed ? 5 : 4;
      buffer(Usage::indirect, at(arguments, "indirectBuffer"), whole_in(at(arguments, "indirectOffset")), 4 * numbers,
             false);
    }
    if (event.kind == Kind::dispatch) return;
    const Json& pipeline = objects_[pass_.bound.pipeline].descriptor();
    for (const auto& [slot, bound] : pass_.bound.vertices) {
      if (!items(at(item(at(at(pipeline, "vertex"), "buffers"), slot), "attributes")).empty())
        accesses_->emplace_back(Usage::vertex, true, false, bound.id, bound.bytes);
    }
    if (const auto& bound = pass_.bound.indices; bound && indexed) {
      const uint64_t size = bound->index_format == "uint16" ? 2 : 4;
      const uint64_t first = bound->bytes.begin + size * whole_in(at(arguments, "firstIndex"));
      const ByteRange used{first, first + size * whole_in(at(arguments, "indexCount"), to_the_end)};
      accesses_->emplace_back(Usage::index, true, false, bound->id, used.clipped(bound->bytes));
    }
    for (const Attachment& one : pass_.attachments) {
      const Json& target = item(at(at(pipeline, "fragment"), "targets"), one.number);
      const Testing testing = one.slot == "color"
                                  ? Testing{target.contains("blend") && target["blend"].is_object(),
                                            target.is_object() && whole_in(at(target, "writeMask"), 1) != 0}
                                  : testing_of(pipeline, one.view.aspects);
      if (one.slot != "resolve" && (testing.tests || testing.writes))
        texture(Usage::target, one.view, testing.writes && !one.read_only).reads = testing.tests;
    }
  }

  Access& texels(Usage usage, const Json& place, const Json& size, bool writes) {
    const View view = objects_.copied(place, size);
    const Texture whole(objects_[view.texture]);
    const std::array<uint32_t, 3> all = whole.extent_at(view.mip);
    const std::array<uint32_t, 3> part = extent_in(size);
    return texture(usage, view, writes, part[0] >= all[0] && part[1] >= all[1] && (!whole.is_3d || part[2] >= all[2]));
  }

  void rows(Usage usage, const Json& place, const View& view, const Json& size, bool writes) {
    const CopyRows copy(view, place, size);
    buffer(usage, at(place, "buffer"), copy.offset, copy.end() - copy.offset, writes).whole =
        copy.end() - copy.offset == copy.row_bytes * copy.rows * copy.images;
  }

  void transfer(std::string_view name, const Json& arguments) {
    const Json& source = at(arguments, "source");
    const Json& destination = at(arguments, "destination");
    const Json& size = at(arguments, "size");
    if (name == "copyBufferToBuffer") {
      const ByteRange read =
          buffer(Usage::copy_source, source, whole_in(at(arguments, "sourceOffset")), whole_in(size, to_the_end), false)
              .bytes;
      buffer(Usage::copy_destination, destination, whole_in(at(arguments, "destinationOffset")), read.size(), true);
    } else if (name == "copyBufferToTexture") {
      rows(Usage::copy_source, source, objects_.copied(destination, size), size, false);
      texels(Usage::copy_destination, destination, size, true);
    } else if (name == "copyTextureToBuffer") {
      texels(Usage::copy_source, source, size, false);
      rows(Usage::copy_destination, destination, objects_.copied(source, size), size, true);
    } else if (name == "copyTextureToTexture") {
      texels(Usage::copy_source, source, size, false);
      texels(Usage::copy_destination, destination, size, true);
    } else if (name == "clearBuffer") {
      buffer(Usage::clear, at(arguments, "buffer"), whole_in(at(arguments, "offset")), whole_in(size, to_the_end),
             true);
    } else if (destination.contains("texture")) {
      texels(Usage::upload, destination, size, true).data = &at(arguments, "data");
    }
    for (const Json& write : items(at(arguments, "writes"))) {
      buffer(Usage::upload, at(arguments, "buffer"), whole_in(at(write, "offset")),
             whole_in(at(write, "size"), to_the_end), true)
          .data = &at(write, "data");
    }
  }

  Objects& objects_;
  OpenPass pass_;
  bool in_bundle_ = false;
  std::vector<Access>* accesses_ = nullptr;
};

}  // namespace

const Entry* Bindings::entry_for(const wgsl::Binding& binding) const {
  const auto group = groups.find(binding.group);
  if (group == groups.end()) return nullptr;
  const auto entry = std::ranges::find(group->second.entries, binding.number, &Entry::binding);
  return entry != group->second.entries.end() ? &*entry : nullptr;
}

Result<void> walk(Recording& recording, Position last, const std::function<Result<void>(const Step&)>& visit) {
  Walker walker(recording.objects);
  for (Position position = 0; position <= last; ++position) {
    const Event& event = recording.at_position(position);
    TRY(walker.take(event, TRY(recording.arguments_of(event.id)), visit));
  }
  return recording.objects.check();
}

Testing testing_of(const Json& pipeline, VkImageAspectFlags aspect) {
  const Json& state = at(pipeline, "depthStencil");
  if (aspect == VK_IMAGE_ASPECT_DEPTH_BIT)
    return {text_in(at(state, "depthCompare"), "always") != "always", is_set(at(state, "depthWriteEnabled"))};
  Testing found;
  for (const std::string_view face : {"stencilFront", "stencilBack"}) {
    found.tests |= text_in(at(at(state, face), "compare"), "always") != "always";
    for (const std::string_view outcome : {"failOp", "depthFailOp", "passOp"})
      found.writes |= text_in(at(at(state, face), outcome), "keep") != "keep";
  }
  found.writes &= whole_in(at(state, "stencilWriteMask"), 1) != 0;
  return found;
}

CopyRows::CopyRows(const View& view, const Json& layout, const Json& size) : offset(whole_in(at(layout, "offset"))) {
  const image::AspectLayout block = image::aspect_layout(
      vulkan_format(view.format), static_cast<VkImageAspectFlagBits>(view.aspects & (0 - view.aspects)));
  const std::array<uint32_t, 3> extent = extent_in(size);
  row_bytes = divide_up(extent[0], block.block.width) * block.block_bytes;
  rows = divide_up(extent[1], block.block.height);
  images = extent[2];
  pitch = std::min<uint64_t>(whole_in(at(layout, "bytesPerRow"), row_bytes), 1 << 28);
  image_rows = std::min<uint64_t>(whole_in(at(layout, "rowsPerImage"), rows), 1 << 18);
}

uint64_t CopyRows::end() const {
  return rows * images == 0 ? offset : offset_of(images - 1, rows - 1) + row_bytes;
}

}  // namespace gpuwhy::webgpu
