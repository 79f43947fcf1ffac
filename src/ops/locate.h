#pragma once

// The parameters that several operations share, and what they mean in a capture.

#include "capture/capture.h"
#include "ops/operation.h"

namespace gpuwhy::ops {

Params page_params();
capture::Page page_in(const Args& args);

// `event` and `marker`.
Params where_params();
// Nothing if neither is given. A marker's or a submit's event stands for the last event that it holds.
Result<std::optional<capture::Event>> find_event(const capture::Capture& capture, const Args& args);
// The draw or dispatch that `event` or `marker` names, or the last one that it holds. By default, the capture's last.
Result<capture::Event> find_work(const capture::Capture& capture, const Args& args);

std::unexpected<Error> no_such_marker(std::string_view pattern);

// By its id or its name, which may be a glob. With `types`, others of that name do not count.
Result<capture::Object> find_object(const capture::Capture& capture, const std::string& id_or_name,
                                    std::initializer_list<std::string_view> types = {});
// Fails if the object does not exist just after the event.
Result<void> check_exists(const capture::Object& object, capture::EventId event);

// `frame`, and those that choose a part of an image.
Params what_params();

// One slice of an image, at a moment.
struct ImagePart {
  capture::Event event;
  capture::Object image;
  std::string aspect;  // color, depth or stencil; empty for the image's first
  uint32_t mip = 0;
  uint32_t layer = 0;  // or the slice of a 3D image
  std::optional<uint32_t> sample;
  uint32_t seen_as = 0;  // the format of the view that draws to it
};
Result<ImagePart> find_image_part(const capture::Capture& capture, const Args& args);
// That `frame` names, or the last.
Result<capture::Frame> find_frame(const capture::Capture& capture, const Args& args);

// Such as "image 12 (Depth)", for messages.
std::string label_of(const capture::Object& object);

}  // namespace gpuwhy::ops
