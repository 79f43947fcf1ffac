#pragma once

// Reads the layer's messages, whose wording it does not promise to keep. What is not recognised stays as it is.

#include "validate/validate.h"

namespace gpuwhy::validate {

bool is_hazard(std::string_view rule);
// Whether its messages say that the layer itself cannot check something.
bool is_about_layer(std::string_view rule);
std::vector<capture::ObjectId> objects_named_in(std::string_view text);

// The name of the debug label around an event's command, and the event that a message's own command is labelled with.
std::string label_for(capture::EventId event);
std::optional<capture::EventId> labelled_event(std::string_view text);

// Whether the layer says that it will raise no more of this rule.
bool is_last_of_rule(std::string_view text);
// From where the message names its call, as in "vkCmdDraw(): ".
std::string_view without_preface(std::string_view text);

struct Wording {
  std::string why;  // with the capture's ids and names for replay's handles
  std::string fix;
  std::string url;
  std::optional<capture::EventId> earlier_event;  // of a hazard
  std::optional<uint32_t> line;                   // in the shader
  bool is_certain = true;
};
Result<Wording> wording_of(const capture::Capture& capture, const Message& message);

}  // namespace gpuwhy::validate
