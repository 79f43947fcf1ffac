// What a driver can say of a lost device.

#include "recorder/device.h"

namespace gpuwhy::recorder {
namespace {

void read_fault(const Device& device, flight::Loss& loss) {
  VkDeviceFaultCountsEXT counts{VK_STRUCTURE_TYPE_DEVICE_FAULT_COUNTS_EXT};
  if (device.get_fault(device.gpu.device, &counts, nullptr) < 0) return;
  std::vector<VkDeviceFaultAddressInfoEXT> addresses(counts.addressInfoCount);
  std::vector<VkDeviceFaultVendorInfoEXT> vendor(counts.vendorInfoCount);
  counts.vendorBinarySize = 0;
  VkDeviceFaultInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEVICE_FAULT_INFO_EXT,
                            .pAddressInfos = addresses.data(),
                            .pVendorInfos = vendor.data()};
  if (device.get_fault(device.gpu.device, &counts, &info) < 0) return;
  addresses.resize(std::min<size_t>(addresses.size(), counts.addressInfoCount));
  vendor.resize(std::min<size_t>(vendor.size(), counts.vendorInfoCount));

  loss.description.set(info.description);
  // Accesses come before the instruction pointers, of which there may be thousands.
  std::ranges::stable_sort(addresses, {}, &VkDeviceFaultAddressInfoEXT::addressType);
  for (const VkDeviceFaultAddressInfoEXT& one : addresses) {
    if (loss.address_count == loss.addresses.size() || one.addressType == VK_DEVICE_FAULT_ADDRESS_TYPE_NONE_EXT)
      continue;
    loss.addresses[loss.address_count++] = {one.addressType, one.reportedAddress, one.addressPrecision};
  }
  for (const VkDeviceFaultVendorInfoEXT& one : vendor) {
    if (loss.vendor_count == loss.vendor.size()) break;
    flight::Loss::VendorFault& kept = loss.vendor[loss.vendor_count++];
    kept.description.set(one.description);
    kept.code = one.vendorFaultCode;
    kept.data = one.vendorFaultData;
  }
}

}  // namespace

void Device::note_loss(std::string_view call) {
  // Other threads wait here too, since the first thing that a program does about it is often to abort.
  const std::scoped_lock lock(mutex);
  if (!record->freeze()) return;
  const flight::Time time = flight::now();
  flight::Loss& loss = record->facts().loss;
  loss.call.set(call);
  loss.read_checkpoints = crumbs.finish_record(queues.handles()) ? 1 : 0;
  if (get_fault != nullptr) read_fault(*this, loss);
  flight::publish(loss.time, time);
}

}  // namespace gpuwhy::recorder
