#pragma once

// Which write each read sees. A buffer is followed by its bytes, and an image by the indices of its subresources.
//
// Every doubt counts for a read: a write whose extent is not known keeps what was there, and a read whose extent is not
// known takes all that it could reach. So a write is said to be unneeded only if no run of these commands could read
// it.

#include <algorithm>
#include <map>
#include <span>

#include "analysis/use_index.h"
#include "vulkan/state/image.h"

namespace gpuwhy::judge {

using analysis::How;
using capture::EventId;
using vulkan::ObjectId;

using Index = uint32_t;
inline constexpr Index none = UINT32_MAX;

using Ranges = std::span<const ByteRange>;

std::vector<ByteRange> ranges_of(const vulkan::Image& image, const VkImageSubresourceRange& range);
uint32_t mip_of(const vulkan::Image& image, uint64_t subresource);
bool overlap(Ranges some, Ranges others);

// Whether anything that leaves the frame depends on it.
enum class Need : uint8_t { no, unknown, yes };

struct Resource {
  // A mapping or a host copy could show it to the program between two submits.
  [[nodiscard]] bool host_can_read() const;
  // Passes or shaders can write it, as opposed to a texture or a mesh that is only filled.
  [[nodiscard]] bool is_renderable() const;

  ObjectId id{};
  const vulkan::Image* image = nullptr;
  const vulkan::Buffer* buffer = nullptr;
  bool written = false;
  RangeSet inherited;  // what is read as the capture found it
};

// What one piece of work leaves in one resource.
struct Write {
  enum class End : uint8_t { nothing, overwritten, discarded, not_stored, destroyed };

  Index work = none;
  Index resource = none;
  How how{};
  EventId event{};
  uint64_t first = 0;  // byte or subresource
  uint64_t bytes = 0;
  uint32_t epoch = 0;

  Need need = Need::no;
  End end = End::nothing;  // the first thing that befell any of it
  EventId ended{};
  Index first_reader = none;  // a piece of work
  bool survives = false;      // some of it is still there when the capture ends
  bool has_twin = false;      // a resource just like it is read as the capture found it
  bool inherited = false;     // it lies where the capture began by reading, as the next frame will
};

struct Read {
  Index work = none;
  Index resource = none;
  Index write = none;  // none for what was there before the capture, or came from the host
  How how{};
  bool possible = false;
  bool discarded = false;
  Index kept_in = none;  // the write that it only shows through
};

struct Discard {
  enum class By : uint8_t { store, load, layout };

  By by{};
  EventId event{};
  Index work = none;
};

// What a read found in all that it covers.
struct Seen {
  std::optional<Discard> discard;
  Index write = none;  // if there is just one
  bool inherited = false;
};

// Of the flow's reads or writes.
template <class T>
std::span<const T> of_work(const std::vector<T>& all, Index work) {
  return std::ranges::equal_range(all, work, {}, &T::work);
}

class Flow {
 public:
  Index add_resource(Resource resource);
  // From here on the host may have looked at earlier writes.
  void let_host_look() { ++epoch_; }

  // Reads and writes come in the order of their work.
  Seen read(const Read& read, Ranges ranges);
  // With `own`, it is never joined to an earlier write of the same work.
  Index add_write(Index work, Index resource, How how, EventId event, bool own = false);
  // Unless it is `whole`, what was there may still show.
  void write(Index write, Ranges ranges, bool whole);
  void discard(Index resource, Ranges ranges, const Discard& discard);
  [[nodiscard]] Seen look(Index resource, Ranges ranges) const;
  // Marks the writes that survive.
  void finish();

  std::vector<Resource> resources;
  std::vector<Index> written;  // resources, in the order of their first writes
  std::vector<Write> writes;
  std::vector<Read> reads;

 private:
  struct Cell {
    uint64_t end = 0;
    Index write = none;
    bool shows_inherited = true;
    std::optional<Discard> discard;
  };
  using Cells = std::map<uint64_t, Cell>;  // by where they begin; together they cover everything
  struct Contents {
    Cells cells{{0, Cell{.end = UINT64_MAX}}};
    Index last_write = none;
    Index last_inherited_read = none;
  };

  // Cuts the cells so that some cover exactly this range, and gives the first of those.
  static Cells::iterator isolate(Cells& cells, ByteRange range);
  void note(Read read, const Cell& cell);
  void end(const Cell& cell, Write::End end, EventId event);

  std::vector<Contents> contents_;  // by resource
  std::vector<Index> last_reads_;   // by write
  uint32_t epoch_ = 0;
};

}  // namespace gpuwhy::judge
