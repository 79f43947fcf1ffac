#pragma once

#include "layer/hooks.h"

namespace gpuwhy::layer {

// In a program that is being timed, answers the questions of feed/questions.h: after a present, or before a submit if
// the device has no window.
void add_question_hooks(Hooks& hooks);

}  // namespace gpuwhy::layer
