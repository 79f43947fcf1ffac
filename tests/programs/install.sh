#!/usr/bin/env bash
# Gets the Debian packages that these tests run. Needs root or sudo if any is missing.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Qt draws its text with whatever font there is. Mesa's OpenGL brings the libraries that its Vulkan driver needs.
packages=(
  chromium xvfb weston vkd3d-demos glmark2-x11 mpv fonts-dejavu-core libgl1-mesa-dri
  renderdoccmd python3-renderdoc gfxreconstruct
  qml-qt6 qt6-qpa-plugins qml6-module-{qtquick,qtquick-window,qtqml-workerscript,quick3d,quick3d-helpers}
)
sudo=()
[[ $EUID -eq 0 ]] || sudo=(sudo)

installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed) || true
if [[ $installed -lt ${#packages[@]} ]]; then
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}"
fi

# The bundled lavapipe is built without Wayland, and Debian's with it. That one is unpacked and not installed, or it
# would become the machine's own driver and take the bundled one's place everywhere.
mesa=$PWD/.tools/debian-mesa
if [[ ! -f $mesa/lavapipe.json ]]; then
  rm -rf "$mesa"
  mkdir -p "$mesa"
  cd "$mesa"
  download() { apt-get download -qq -o APT::Sandbox::User="$(id -un)" mesa-vulkan-drivers; }
  download || { "${sudo[@]}" apt-get update -qq && download; }
  dpkg-deb --extract mesa-vulkan-drivers_*.deb unpacked
  mv unpacked/usr/lib/*/libvulkan_lvp.so .
  sed 's|"[^"]*libvulkan_lvp.so"|"./libvulkan_lvp.so"|' unpacked/usr/share/vulkan/icd.d/lvp_icd*.json >lavapipe.json
  rm -rf unpacked mesa-vulkan-drivers_*.deb
fi
