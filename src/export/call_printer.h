#pragma once

// Any call as one statement of C++, from the codec's tables.

#include "export/sources.h"
#include "vulkan/state/object.h"

namespace gpuwhy::repro {

class CallPrinter {
 public:
  struct Variable {
    std::string name;
    const vulkan::Object* object = nullptr;  // null for what replay makes for itself
  };

  CallPrinter(ProjectFolder& folder, Sources& sources) : folder_(folder), sources_(sources) {}

  // Declares a variable, and gives the handle that stands for it in calls.
  uint64_t declare(VkObjectType type, const vulkan::Object* object);
  [[nodiscard]] const Variable& variable(uint64_t handle) const { return variables_[handle]; }

  std::string statement(vulkan::CallRef call);
  // Counted from the one after the device or the command buffer.
  std::string argument(vulkan::CallRef call, size_t index);
  // An expression that points to these bytes.
  std::string data(ByteView bytes, size_t depth = 1);
  std::string stored(ByteView bytes);

 private:
  using Member = vulkan::schema::Member;
  using Structure = vulkan::schema::Structure;

  // Each takes the indentation of the line on which its text begins.
  std::string member_text(const Member& member, const uint8_t* parent, size_t depth);
  std::string element_text(const Member& member, const uint8_t* at, size_t depth);
  std::string structure_text(const Structure& type, const uint8_t* at, size_t depth);
  std::string build_ranges_text(const Member& member, const vulkan::args::vkCmdBuildAccelerationStructuresKHR& build);
  std::string shader_text(const Structure& type, const uint8_t* at);
  std::string clear_value_text(const VkClearValue& value) const;
  [[nodiscard]] bool clears_depth(const Member& member, const uint8_t* parent, uint64_t index) const;

  ProjectFolder& folder_;
  Sources& sources_;
  std::vector<Variable> variables_{{"VK_NULL_HANDLE"}};  // by handle
  size_t helpers_ = 0;
  bool in_depth_attachment_ = false;
};

// Such as VK_IMAGE_LAYOUT_GENERAL.
std::string layout_text(VkImageLayout layout);
std::string aspects_text(VkImageAspectFlags aspects);

}  // namespace gpuwhy::repro
