#pragma once

// Operations on a WebGPU capture. What it holds is answered from it. All else is asked of its twin, a Vulkan capture of
// wgpu playing it, and put back into WebGPU's terms.

#include "capture/capture.h"
#include "ops/operation.h"

namespace gpuwhy::ops::web {

Result<Answer> run(const Operation& operation, const Args& args, const Front& front, capture::Capture capture);

// It changes with the contents of the capture that `file` names.
std::string identity_of(const capture::Capture& capture, const Args& args);

// For `events`: in the order of the calls, with a bundle's commands after the call that runs it.
Result<capture::Listing<capture::Event>> list_events(const capture::Capture& capture, const Args& args);
// Also takes WebGPU Inspector's ids for the views of a canvas, which are not whole.
Result<capture::Object> find_object(const capture::Capture& capture, const std::string& id_or_name,
                                    std::initializer_list<std::string_view> types = {});

}  // namespace gpuwhy::ops::web
