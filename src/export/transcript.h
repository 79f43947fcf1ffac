#pragma once

// A device that runs nothing, and writes down as C++ the calls that replay makes of it. So an export treats swapchains,
// secondary command buffers, queues and layouts just as replay does, yet needs no GPU, and cannot crash one.

#include <set>

#include "export/addresses.h"
#include "export/call_printer.h"
#include "replay/device.h"

namespace gpuwhy::repro {

class Transcript {
 public:
  Transcript(ProjectFolder& folder, Sources& sources, const Addresses& addresses);

  [[nodiscard]] const replay::Device& device() const { return *device_; }
  CallPrinter& printer() { return printer_; }
  [[nodiscard]] const std::string& name_of(const vulkan::Object& created) const {
    return printer_.variable(created.handle).name;
  }

  // The next object of its type that is created is this one.
  void expect(const vulkan::Object& object) { expected_ = &object; }
  // Ends the line of the next draw, dispatch or beginning of a pass.
  void set_event(capture::EventId event) { event_ = event; }
  // While muted, calls succeed and leave no trace.
  void set_muted(bool muted) { muted_ = muted; }

  // A statement that may record commands.
  void add(std::string_view statement);
  // Unless nothing has been recorded since the last.
  void submit();
  // Declares the Vulkan functions that were called, and gives the statements that find them.
  std::string load_functions();
  [[nodiscard]] uint64_t calls() const { return calls_; }

  // From the device's functions.
  void take(vulkan::CallRef call);

 private:
  void print(vulkan::CallRef call);
  void create(vulkan::CallRef call, const vulkan::schema::Member& output);
  bool abbreviate(const vulkan::args::vkCmdPipelineBarrier& barrier);
  void update_sets(const vulkan::args::vkUpdateDescriptorSets& update);
  [[nodiscard]] bool stays_in_binding(const VkWriteDescriptorSet& write) const;

  Sources& sources_;
  const Addresses& addresses_;
  CallPrinter printer_;
  const vulkan::Object* expected_ = nullptr;
  capture::EventId event_{};
  bool muted_ = false;
  bool is_idle_ = true;          // nothing has been recorded since the last submit
  bool owes_a_barrier_ = false;  // held back, as a submit may follow and make it needless
  std::set<vulkan::Call> called_;
  uint64_t calls_ = 0;
  std::unique_ptr<replay::Device> device_;
};

}  // namespace gpuwhy::repro
