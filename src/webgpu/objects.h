#pragma once

// A WebGPU capture's objects, with the API's defaults filled in.

#include "base/range_set.h"
#include "webgpu/formats.h"
#include "webgpu/forms.h"
#include "wgsl/module.h"

namespace gpuwhy::webgpu {

struct Object {
  [[nodiscard]] const Json& descriptor() const { return at(form, "descriptor"); }
  [[nodiscard]] bool is_texture() const { return type == "texture" || type == "external_texture"; }
  // Such as "buffer 12 (Lights)".
  [[nodiscard]] std::string label() const;
  // Its id, type and name.
  [[nodiscard]] Json reference() const;

  ObjectId id{};
  std::string type;  // empty if the capture has no record of it
  std::string name;
  bool is_new = false;  // made during the capture
  // `descriptor`; a view's `texture`; `canvas`; and contents, from the start (`initial`) or from the end (`stored`).
  Json form;
};

struct Texture {
  explicit Texture(const Object& object);

  // The third side counts the slices of a 3D texture, and else the layers.
  [[nodiscard]] std::array<uint32_t, 3> extent_at(uint32_t mip) const;
  [[nodiscard]] uint32_t layers() const { return is_3d ? 1 : size[2]; }
  [[nodiscard]] uint64_t bytes_at(uint32_t mip, VkImageAspectFlags wanted) const;

  std::string format;
  VkFormat vulkan;
  VkImageAspectFlags aspects;
  std::array<uint32_t, 3> size;
  uint32_t mips;
  uint32_t samples;
  bool is_3d;
  bool is_canvas;
};

inline constexpr std::array all_aspects{VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT,
                                        VK_IMAGE_ASPECT_STENCIL_BIT};
// color, depth or stencil.
std::string_view aspect_name(VkImageAspectFlags aspect);

// Some subresources of a texture.
struct View {
  ObjectId id{};  // none where the texture itself is named
  ObjectId texture{};
  std::string format;
  VkImageAspectFlags aspects = 0;
  uint32_t mip = 0;
  uint32_t mips = 1;
  uint32_t layer = 0;
  uint32_t layers = 1;
};

// One aspect of an attachment.
struct Attachment {
  std::string_view slot;  // color, depth, stencil or resolve
  uint32_t number = 0;
  View view;
  uint32_t slice = 0;  // of a 3D texture
  bool clears = false;
  bool discards = false;
  bool read_only = false;
};

// What a bind group gives one binding.
struct Entry {
  uint32_t binding = 0;
  ObjectId object{};  // a buffer, a sampler, a view or a texture
  ByteRange bytes;    // of a buffer, with its dynamic offset
  View view;
};

struct Stage {
  // Null if the shader takes nothing there.
  [[nodiscard]] const wgsl::Member* input_at(uint64_t location) const;

  std::string_view name;
  ObjectId module{};
  const Json* state = nullptr;              // its part of the pipeline's descriptor
  const wgsl::EntryPoint* entry = nullptr;  // null if the module has none that fits
};

struct Program {
  std::vector<Stage> stages;
  std::vector<wgsl::BindingUse> uses;  // by any stage
};

// Each is read when it is first asked for. One that cannot be read is as if it were not there, and check() then fails.
class Objects {
 public:
  using Loader = std::function<Result<Object>(ObjectId)>;

  explicit Objects(Loader load) : load_(std::move(load)) {}
  explicit Objects(const capture::Capture& capture);

  const Object& operator[](ObjectId id);
  // The bytes from `offset`, kept inside the buffer.
  ByteRange bytes_of(ObjectId buffer, uint64_t offset = 0, uint64_t size = to_the_end);
  // Of a view, or of all of a texture.
  View view(ObjectId id);
  // Of a GPUTexelCopyTextureInfo.
  View copied(const Json& place, const Json& size);
  std::vector<Attachment> attachments(const Json& pass);
  // In the order of the group's descriptor.
  std::vector<Entry> entries(ObjectId group, const Json& dynamic_offsets);
  const wgsl::Module& module(ObjectId id);
  const Program& program(ObjectId pipeline);

  // Frees what was read, and with it all that these functions gave.
  void forget();
  [[nodiscard]] size_t held() const { return objects_.size(); }
  [[nodiscard]] Result<void> check() const { return state_; }

 private:
  Loader load_;
  std::unordered_map<ObjectId, Object> objects_;
  std::unordered_map<ObjectId, wgsl::Module> modules_;
  std::unordered_map<ObjectId, Program> programs_;
  Result<void> state_;
};

}  // namespace gpuwhy::webgpu
