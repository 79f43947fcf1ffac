#pragma once

// One run. A lane runs by itself until it reaches an instruction that needs others. Each lane knows the calls, loops
// and selections that it is in, and a loop's turn, which orders the waiting lanes of a subgroup as structured control
// flow would: those furthest behind go on together. That is reconvergence, without masks.

#include "interpreter/calculator.h"
#include "interpreter/sampling.h"
#include "interpreter/trace.h"

namespace gpuwhy::interpreter {

struct Construct {
  const Code* opener = nullptr;  // a call, or the merge instruction of a loop or selection
  uint64_t turn = 0;             // of a loop: twice the turns done, and one more in its continue construct
  Source control = 0;            // the lane's, outside it
};

struct Lane {
  uint32_t index = 0;     // as Invocation::lane
  uint32_t position = 0;  // in the workgroup's order of subgroups and quads
  bool chosen = false;
  bool helper = false;
  bool finished = false;
  // A killed neighbour goes on for a while as a helper, as it does on most devices.
  std::optional<uint32_t> killed_steps;
  const Code* next = nullptr;
  std::vector<Cell> cells;
  std::vector<Construct> open;
  uint32_t calls = 0;
  Source control = 0;  // the conditions under which this code runs
  Source doubted = 0;  // the conditions so far that were in doubt, as the other way could have changed anything
};

using Lanes = std::span<Lane* const>;

struct NotedRead {
  Read read;  // without its place and value, and with only the end of its name
  const Code* code = nullptr;
  Spelling spelling;
  Snapshot value;
  uint64_t order = 0;
};

struct NotedStore {
  Store store;
  const Code* code = nullptr;
  Snapshot value;
  Source source = 0;
  uint32_t origin = 0;
};

class Machine {
 public:
  Machine(const Module& module, const Invocation& invocation, Host& host);

  Result<Outcome> run();

 private:
  // What was stored in four bytes of a buffer.
  struct Word {
    std::array<uint8_t, 4> bytes{};
    uint8_t written = 0;               // a bit for each byte
    std::array<uint32_t, 4> stores{};  // for each byte, one more than its index in stores_
    Source source = 0;
    uint32_t origin = 0;
  };
  struct StoredTexel {
    Texel value{};
    Source source = 0;
    uint32_t origin = 0;
    uint32_t store = 0;  // as in Word
  };
  struct Touch {
    uint32_t position = ~0U;  // of the lane
    uint64_t clock = 0;
    bool atomic = false;
  };
  struct SharedCell {
    Cell cell{.source = never_written};
    Touch written;
    Touch read;
  };
  using Key = std::array<uint64_t, 4>;
  struct Hash {
    size_t operator()(const Key& key) const {
      uint64_t hash = 0;
      for (const uint64_t part : key) hash = std::rotl((hash ^ part) * 0x9e3779b97f4a7c15, 29);
      return hash;
    }
  };
  // Where a pointer into memory with a layout leads.
  struct Region {
    Read::From from = Read::From::buffer;
    bool shared = false;
    std::optional<BufferRange> range;
    Descriptor descriptor;
    uint64_t offset = 0;  // in the range
    uint64_t address = 0;
    Id pointer = 0;
    Id subject = 0;
  };
  struct Image {
    const Type* type = nullptr;
    const Variable* variable = nullptr;
    Descriptor descriptor;
    const ImageView* view = nullptr;  // null if it is missing
    Source choice = 0;
  };
  struct Slope {
    double value = 0;
    Source source = 0;
  };
  struct ImageOperands;

  [[nodiscard]] Operand operand(const Lane& lane, Id id) const { return module_.operand(id, lane.cells.data()); }
  static std::span<Cell> result(Lane& lane, const Code& code) {
    return std::span(lane.cells).subspan(code.slot, code.result != 0 ? code.type->cells : 0);
  }
  Source join(Source a, Source b) { return provenance_.join(a, b); }
  Source choice(const Operand& by) { return provenance_.chose(provenance_.join(by.all())); }
  void taint(std::span<Cell> cells, Source source) {
    if (source == 0) return;
    for (Cell& cell : cells) cell.source = join(cell.source, source);
  }
  [[nodiscard]] bool tracing(const Lane& lane) const { return lane.chosen && trace_.wanted(); }
  // The first error ends the run, after the instruction.
  void stop(std::unexpected<Error> error) {
    if (!error_) error_ = std::move(error).error();
  }
  template <class T>
  T ask(Result<T> answer) {
    if (answer) return *std::move(answer);
    stop(std::unexpected(std::move(answer).error()));
    return T{};
  }

  // machine.cpp
  Result<void> make_lanes();
  void start(Lane& lane);
  void run_alone(Lane& lane);
  void run_subgroup(std::span<Lane> subgroup, std::vector<Lane*>& at_barrier);
  void run_together(Lanes lanes);
  void begin(Lane& lane, const Code& code);
  void execute(Lane& lane, const Code& code);
  void show_result(Lane& lane, const Code& code);
  void show_stored(Lane& lane, Id pointer, const Operand& value);
  void initialise(Lane& lane, const Variable& variable);
  void open(Lane& lane, const Code& code);
  void branch(Lane& lane, const Code& code);
  void jump(Lane& lane, const Code& from, Id target);
  void call(Lane& lane, const Code& code);
  void leave(Lane& lane, const Operand& value);
  void discard(Lane& lane, const Code& code);
  void refuse(const Code& code, std::string_view what = {});
  [[nodiscard]] std::string where(const Code& code) const;

  // memory.cpp
  void access_chain(Lane& lane, const Code& code);
  void load(Lane& lane, const Code& code, Id pointer, std::span<Cell> into);
  void store(Lane& lane, const Code& code, Id pointer, const Operand& value);
  void atomic(Lane& lane, const Code& code);
  void array_length(Lane& lane, const Code& code);
  Region region_of(const Lane& lane, Id pointer);
  std::optional<BufferRange> range_at(uint64_t address);
  void load_laid_out(Lane& lane, const Code& code, const Region& region, const Type& type, Layout layout,
                     const std::string& members, std::span<Cell> into);
  void store_laid_out(Lane& lane, const Code& code, const Region& region, const Operand& value, Source control);
  void load_shared(const Lane& lane, const Code& code, const Variable& variable, uint64_t first, std::span<Cell> into);
  void store_shared(const Lane& lane, const Code& code, const Variable& variable, uint64_t first, const Operand& value,
                    Source control);
  [[nodiscard]] bool races(const Touch& earlier, const Touch& now) const;

  // inputs.cpp
  void load_input(Lane& lane, const Code& code, Id pointer, const InputRequest& at, std::span<Cell> into);
  void interpolate(Lane& lane, const Code& code);
  [[nodiscard]] std::optional<uint32_t> own_built_in(const Lane& lane, spv::BuiltIn built_in, uint32_t element) const;

  // images.cpp
  bool use_image(Lane& lane, const Code& code);
  Image image_of(const Cell& handle);
  ImageOperands image_operands(const Lane& lane, const Code& code, size_t first) const;
  void sample(Lane& lane, const Code& code, Lanes quad);
  Source add_derivatives(const Lane& lane, const Code& code, Lanes quad, bool projective, Sampling& sampling);
  void fetch(Lane& lane, const Code& code, const Image& image, Offset at, int64_t level, int64_t sample,
             const Type& type, std::span<Cell> into);
  void write_texel(Lane& lane, const Code& code, const Image& image, Offset at, int64_t sample, const Operand& value,
                   Source control);
  void query(Lane& lane, const Code& code);
  Source read_tap(const Image& image, Tap& tap, Read& read, uint32_t& origin);
  void finish_image_read(Lane& lane, const Code& code, const Image& image, Read read, const Texel& texel,
                         const Type& type, std::span<Cell> into, Source source, uint32_t origin);

  // subgroups.cpp
  template <class Get>
  Slope slope(const Lane& lane, const Code& code, Lanes quad, uint32_t axis, bool fine, const Get& get);
  Slope coordinate_slope(const Lane& lane, const Code& code, Lanes quad, uint32_t axis, uint32_t component,
                         std::optional<uint32_t> divisor);
  void derivative(Lane& lane, const Code& code, Lanes quad);
  void subgroup_operation(Lanes lanes, const Code& code);
  void exchange(Lane& lane, const Code& code, Lanes lanes);
  void vote(Lanes lanes, const Code& code);
  void read_ballot(Lane& lane, const Code& code);
  void reduce(Lanes lanes, const Code& code);

  // outcome.cpp
  // Gives the read's source, or 0 where there is no more room. Reads with the same key are noted once.
  Source note_read(const Lane& lane, const Code& code, const std::optional<Key>& key, Read read, Id pointer,
                   const Type& type, std::span<const Cell> cells);
  // Gives one more than the store's index, or 0 if it is not kept.
  uint32_t note_store(const Lane& lane, const Code& code, Store store, const Operand& value, Source control);
  // The earliest origin among the NaNs and infinities of a value. One without any, such as a constant, begins here.
  uint32_t find_origin(const Lane& lane, const Code& code, const Type& type, std::span<Cell> cells, Source read = 0);
  [[nodiscard]] uint32_t earlier(uint32_t origin, uint32_t other) const;
  void add_outputs(const Variable& variable, const Type& type, uint32_t first, const std::string& name,
                   Outcome& outcome, std::vector<uint32_t>& origins);
  std::vector<uint32_t> choose_reads(const std::vector<Dependencies*>& dependencies,
                                     const std::vector<uint32_t>& origins, Outcome& outcome);
  [[nodiscard]] std::string describe(const Cause& cause) const;
  Outcome conclude();

  const Module& module_;
  const Invocation& invocation_;
  Host& host_;
  Variation variation_;
  Provenance provenance_;
  Calculator calculator_;
  Trace trace_;
  std::optional<Error> error_;

  std::vector<Lane> lanes_;
  Lane* chosen_ = nullptr;
  uint32_t subgroup_size_ = 1;
  uint64_t instructions_ = 0;
  uint64_t extra_work_ = 0;  // in instructions, for those that move much data
  // Advances whenever lanes meet, to tell accesses that are ordered from those that race.
  uint64_t clock_ = 0;
  uint64_t barrier_clock_ = 0;
  Source raced_ = 0;

  std::vector<SharedCell> shared_;
  std::unordered_map<Key, Word, Hash> words_;
  std::unordered_map<Key, StoredTexel, Hash> texels_;
  std::map<Descriptor, std::optional<BufferRange>> buffers_;
  std::map<uint64_t, std::optional<BufferRange>> addresses_;
  std::map<Descriptor, std::optional<ImageView>> images_;
  std::map<Descriptor, std::optional<Sampler>> samplers_;

  std::deque<NotedRead> reads_;
  std::unordered_map<Key, std::pair<uint32_t, Source>, Hash> known_reads_;
  uint64_t read_order_ = 0;
  size_t own_reads_ = 0;
  std::vector<NotedStore> stores_;
  uint64_t omitted_stores_ = 0;
  uint32_t stored_origin_ = 0;                                          // the earliest in the chosen lane's stores
  std::optional<std::pair<uint32_t, uint32_t>> any_lane_origin_;        // after its lane
  std::map<uint64_t, std::pair<uint64_t, const Code*>> output_stores_;  // by cell: when and where it was last stored
  const Code* discarded_at_ = nullptr;
  Source discard_source_ = 0;
};

inline Descriptor descriptor_of(const Variable& variable, uint64_t handle) {
  return {.set = variable.decorations.set,
          .binding = variable.decorations.binding,
          .element = static_cast<uint32_t>(handle >> 32)};
}

// What an atomic or a subgroup's arithmetic makes of two scalars.
uint64_t combine(Op op, const Type& type, uint64_t a, uint64_t b);

}  // namespace gpuwhy::interpreter
