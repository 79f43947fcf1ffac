#pragma once

// Which device the program gets, and the way to it for a program that uses OpenGL.

#include "launch/probe.h"

namespace gpuwhy::launch {

// `name` is any part of a device's name, in either case. An error lists the devices.
Result<Device> choose_device(const std::vector<Device>& devices, const std::string& name);

// Makes Mesa run OpenGL over Vulkan. `devices` are those that the program will see.
void use_zink(const std::vector<Device>& devices, Environment& environment);

}  // namespace gpuwhy::launch
