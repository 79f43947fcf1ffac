// Reads the rows of a PIX event list into events: their ids, parents, kinds, times and counters.

#include <numeric>

#include "base/text.h"
#include "import/exports/d3d12_calls.h"
#include "import/exports/numbers.h"
#include "import/exports/pix.h"
#include "import/exports/pix_columns.h"

namespace gpuwhy::import {
namespace {

using namespace capture;
using Form = Number::Form;
using Trait = D3d12Call::Trait;

constexpr std::string_view old_marker_prefix = "<deprecated - use pix3.h instead>";
constexpr size_t longest_row = size_t{16} << 20;
constexpr int64_t no_parent = -1;

// What is known of a row besides its event, until all have been read.
struct RowNotes {
  int64_t parent = no_parent;
  int64_t last_global_id = no_global_id;  // the window gives a marker the range of those that it holds
  uint32_t line = 0;
  bool has_arguments = false;
  bool is_marker = false;
};

struct BadCell {
  size_t line = 0;
  std::string text;
  int64_t count = 0;
};

bool is_empty_cell(std::string_view cell) {
  const std::string_view text = stripped(cell);
  return text.empty() || text == "\"\"" || text == "\" \"";
}

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char one) { return std::isalnum(one) || one == '_'; });
}

Activity activity_of(const D3d12Call& call) {
  switch (call.kind) {
    case Kind::draw: return Activity::draw;
    case Kind::dispatch: return Activity::dispatch;
    case Kind::copy: return Activity::copy;
    case Kind::clear: return Activity::clear;
    case Kind::barrier: return Activity::barrier;
    default: return call.trait == Trait::waits ? Activity::wait : Activity::other;
  }
}

bool is_work(Kind kind) {
  return kind == Kind::draw || kind == Kind::dispatch;
}

class PixReader {
 public:
  PixReader(PixColumns columns, std::string_view shown)
      : columns_(std::move(columns)), rows_(columns_.rows), shown_(shown), bad_cells_(columns_.counters.size()) {
    contents_.counters = columns_.counters;
    is_duration_.resize(contents_.counters.size());
    for (const PixColumns::Duration& duration : columns_.durations) is_duration_[duration.counter] = 1;
  }

  Result<ExportContents> read(size_t most_rows) {
    if (columns_.parent && !columns_.queue_id)
      return fail("{} has a Parent column but not the Queue ID to which it refers; export it again whole", shown_);
    events().reserve(most_rows);
    notes_.reserve(most_rows);
    while (rows_.next()) {
      if (!std::ranges::all_of(rows_.cells(), is_empty_cell)) TRY(read_row());
    }
    if (events().empty()) return fail("{} has a header but no events; export or copy the list again", shown_);
    if (std::ranges::all_of(contents_.strings, &std::string::empty))
      return fail("{} has nothing in its Name column; export or copy the list again", shown_);
    contents_.format = columns_.parent ? pixtool_format : pix_window_format;
    description_.api = "Direct3D 12";
    description_.lacks.emplace_back("an event list has no objects, state, shaders or pictures, and cannot be replayed");
    TRY(sort_rows());
    TRY(take_times());
    TRY(columns_.parent ? follow_parents() : nest_by_ranges());
    const std::vector<int32_t> target_changes = classify();
    TRY(link_events(contents_, shown_));
    note_missing_rows();
    find_pix_structure(contents_, target_changes, description_);
    describe(contents_, description_);
    return std::move(contents_);
  }

 private:
  std::vector<ExportedEvent>& events() { return contents_.events; }

  // Empty past the end of a row, since spreadsheets and editors drop empty cells there.
  [[nodiscard]] std::string_view cell(size_t column) const {
    const size_t at = column > columns_.name ? column + shift_ : column;
    return at < rows_.cells().size() ? rows_.cells()[at] : std::string_view();
  }

  // 1,234 is read by what the file's other numbers prove, or else by the custom of its separator.
  Result<Number> resolve(std::string_view text, char mark) {
    bool point = false;
    bool comma = false;
    for (RowReader rows = columns_.rows; rows.next();) {
      for (size_t column = 0; column < rows.cells().size(); ++column) {
        const Number number = column == columns_.name ? Number{} : read_number(rows.cells()[column], 0);
        point |= number.form == Form::number && number.mark == '.';
        comma |= number.form == Form::number && number.mark == ',';
      }
    }
    const char custom = rows_.separator() == ';' ? ',' : '.';
    if (point == comma && (point || mark != custom)) {
      return fail(
          "{} line {}: `{}` may have a decimal mark or a thousands separator; save the numbers without "
          "thousands separators, or export again",
          shown_, rows_.line(), text_of(text));
    }
    decimal_mark_ = point ? '.' : comma ? ',' : custom;
    return read_number(text, decimal_mark_);
  }

  Result<std::optional<int64_t>> read_id(std::string_view text, std::string_view column, int64_t least) {
    Number number = read_number(text, decimal_mark_);
    if (number.form == Form::ambiguous) number = TRY(resolve(text, number.mark));
    if (number.form == Form::empty) return std::nullopt;
    if (number.form == Form::number && number.value >= static_cast<double>(least) && number.value < 0x1p53) {
      const auto id = static_cast<int64_t>(number.value);
      if (static_cast<double>(id) == number.value) return id;
    }
    const bool may_be_date = column == "Global ID" && text.find_first_of("-/.") != std::string_view::npos;
    return fail("{} line {}: the {} is `{}`, which is no id; {}", shown_, rows_.line(), column, excerpt(text_of(text)),
                may_be_date ? "a spreadsheet takes a range such as 5-6 for a date, so use the text as PIX gave it"
                            : "remove any row that PIX did not write, or export again");
  }

  Result<void> read_global_id(ExportedEvent& event, RowNotes& notes) {
    const std::string_view raw = cell(*columns_.global_id);
    if (raw.contains('-')) {
      const std::string text = text_of(raw);
      const size_t dash = text.find('-');
      const auto first = parse_number<uint32_t>(trimmed(std::string_view(text).substr(0, dash)));
      const auto last = parse_number<uint32_t>(trimmed(std::string_view(text).substr(dash + 1)));
      if (first && last && *first <= *last) {
        event.global_id = *first;
        notes.last_global_id = *last;
        return {};
      }
    }
    event.global_id = notes.last_global_id = TRY(read_id(raw, "Global ID", no_global_id)).value_or(no_global_id);
    return {};
  }

  // The commas of a name without quotes make more cells. A spreadsheet that split such a name, or one whose quote came
  // after a space, then gave every other row as many.
  Result<std::string_view> join_name() {
    const std::vector<std::string_view>& cells = rows_.cells();
    const size_t surplus = cells.size() - columns_.width;
    const auto ends_early = [&] {
      const std::string first = text_of(cells[columns_.name]);
      const bool quote_open = first.starts_with('"') && !text_of(cells[columns_.name + shift_]).ends_with('"');
      const bool id_is_text =
          columns_.global_id == columns_.name + 1 && read_number(cell(*columns_.global_id), '.').form == Form::text;
      return quote_open || id_is_text ||
             !std::all_of(cells.begin() + columns_.width + shift_, cells.end(), is_empty_cell);
    };
    // Some writers end each row but the header with a separator.
    if (events().empty() && !ends_early()) columns_.padding = std::max(columns_.padding, surplus);
    shift_ = surplus - std::min(surplus, columns_.padding);
    while (shift_ < surplus && shift_ < 256 && ends_early()) ++shift_;
    const std::string_view first = cells[columns_.name];
    const std::string_view last = cells[columns_.name + shift_];
    if (shift_ == 0) return first;
    if (d3d12_call(text_of(first)) || is_empty_cell(last)) {
      return fail(
          "{} line {} has {} cells where the header has {}; if its numbers have commas, save it with "
          "semicolons between the cells, or export again",
          shown_, rows_.line(), cells.size(), columns_.width);
    }
    const bool was_saved_again = columns_.padding > 0 || rows_.separator() != ',' || text_of(first).starts_with('"');
    if (!was_saved_again) return std::string_view(first.begin(), last.end());
    joined_name_.clear();
    for (size_t piece = 0; piece <= shift_; ++piece)
      joined_name_.append(piece > 0 ? "," : "").append(unquoted(cells[columns_.name + piece], name_storage_));
    return joined_name_;
  }

  const std::optional<D3d12Call>& call_named(uint32_t name) {
    while (calls_.size() <= name) calls_.push_back(d3d12_call(contents_.strings[calls_.size()]));
    return calls_[name];
  }

  // Gives the arguments as JSON, if the row has any.
  std::string read_name(std::string_view raw, ExportedEvent& event, RowNotes& notes) {
    std::string_view name = stripped(unquoted(raw, name_storage_));
    std::string arguments;
    if (name.starts_with(old_marker_prefix)) {
      name = stripped(name.substr(old_marker_prefix.size()));
      notes.is_marker = true;
    } else if (const size_t open = name.ends_with(')') ? name.find('(') : 0; open > 0 && open < name.size()) {
      // Markers have brackets too, as in Clear(SceneColor), but not `Key:value` in them.
      const std::string_view inside = name.substr(open + 1, name.size() - open - 2);
      const size_t colon = inside.find(':');
      const bool keyed = colon != std::string_view::npos && is_word(inside.substr(0, colon)) &&
                         !inside.substr(colon).starts_with(": ") && !inside.substr(colon).starts_with("::");
      const std::string_view method = name.substr(0, open);
      notes.has_arguments = (keyed || inside.empty()) && d3d12_call(method);
      if (notes.has_arguments) {
        arguments = arguments_as_json(inside);
        name = method;
        has_arguments_ = true;
      }
    }
    event.name = names_.index_of(name);
    return arguments;
  }

  Result<void> read_counters(std::string_view arguments, ExportedEvent& event) {
    DetailsWriter details(contents_, arguments);
    for (uint32_t counter = 0; counter < columns_.counter_columns.size(); ++counter) {
      const std::string_view text = cell(columns_.counter_columns[counter]);
      Number number = read_number(text, decimal_mark_);
      if (number.form == Form::empty) continue;
      if (number.form == Form::ambiguous) [[unlikely]]
        number = TRY(resolve(text, number.mark));
      if (number.form == Form::number && (number.value >= 0 || is_duration_[counter] == 0)) [[likely]] {
        details.add(counter, number.value);
      } else if (BadCell& bad = bad_cells_[counter]; bad.count++ == 0) {
        bad.line = rows_.line();
        bad.text = excerpt(text_of(text));
      }
    }
    details.finish(event);
    return {};
  }

  Result<void> read_row() {
    const std::vector<std::string_view>& cells = rows_.cells();
    if (events().size() == most_export_rows)
      return fail("{} has more than {} rows; export a smaller region", shown_, most_export_rows);
    if (cells.size() > RowReader::most_cells ||
        static_cast<size_t>(cells.back().end() - cells[0].begin()) > longest_row)
      return fail("{} line {} is too long for an event; export again with fewer counters", shown_, rows_.line());
    const bool is_short = cells.size() < columns_.width;
    if (is_short && !rows_.has_line_end() && !has_short_rows_ && rows_.separator() != '\t')
      return fail("{} is cut short in line {}; copy it again from its source, or export again", shown_, rows_.line());
    has_short_rows_ |= is_short;

    shift_ = 0;
    const std::string_view name = cells.size() > columns_.width ? TRY(join_name()) : cell(columns_.name);
    ExportedEvent event;
    RowNotes notes{.line = static_cast<uint32_t>(rows_.line())};
    event.event = EventId{std::ssize(events())};
    if (columns_.queue_id) {
      const std::optional<int64_t> id = TRY(read_id(cell(*columns_.queue_id), "Queue ID", 0));
      if (!id) {
        return fail("{} line {} has no Queue ID; remove any row that PIX did not write, or export again", shown_,
                    rows_.line());
      }
      event.event = EventId{*id};
    }
    if (columns_.parent) notes.parent = TRY(read_id(cell(*columns_.parent), "Parent", no_parent)).value_or(no_parent);
    if (columns_.global_id) TRY(read_global_id(event, notes));
    TRY(read_counters(read_name(name, event, notes), event));
    events().push_back(event);
    notes_.push_back(notes);
    return {};
  }

  // The window copies rows in the order in which it shows them, and a spreadsheet may have sorted them.
  Result<void> sort_rows() {
    if (!std::ranges::is_sorted(events(), {}, &ExportedEvent::event)) {
      std::vector<uint32_t> order(events().size());
      std::ranges::iota(order, 0);
      std::ranges::stable_sort(order, {}, [&](uint32_t index) { return events()[index].event; });
      std::vector<ExportedEvent> sorted_events;
      std::vector<RowNotes> sorted_notes;
      for (const uint32_t index : order) {
        sorted_events.push_back(events()[index]);
        sorted_notes.push_back(notes_[index]);
      }
      events() = std::move(sorted_events);
      notes_ = std::move(sorted_notes);
    }
    const auto twin = std::ranges::adjacent_find(events(), {}, &ExportedEvent::event);
    if (twin == events().end()) return {};
    const size_t index = twin - events().begin();
    return fail("{} has Queue ID {} in both line {} and line {}; put each queue's events in a file of their own",
                shown_, std::to_underlying(twin->event), notes_[index].line, notes_[index + 1].line);
  }

  Result<void> take_times() {
    const auto chosen = std::ranges::find_if(columns_.durations, [&](const PixColumns::Duration& one) {
      return contents_.counters[one.counter].events > 0 || bad_cells_[one.counter].count > 0;
    });
    if (chosen == columns_.durations.end()) {
      description_.untimed =
          columns_.parent
              ? std::format("it has no times; export it with `pixtool open-capture FILE.wpix {}`", pixtool_export)
              : "it has no times; collect timing data in PIX, and copy the list with its EOP to EOP Duration";
    } else {
      TRY(take_times_from(*chosen));
    }
    for (size_t counter = 0; counter < bad_cells_.size(); ++counter) {
      const BadCell& bad = bad_cells_[counter];
      if (bad.count == 0 || contents_.counters[counter].events == 0) continue;
      description_.notes.push_back(
          std::format("cells of `{}` that are not numbers count as not measured: {} in all, the first `{}` in line {}",
                      contents_.counters[counter].name, bad.count, bad.text, bad.line));
    }
    return {};
  }

  Result<void> take_times_from(const PixColumns::Duration& duration) {
    const Counter& counter = contents_.counters[duration.counter];
    if (const BadCell& bad = bad_cells_[duration.counter]; bad.count > 0) {
      return fail("{} line {}: `{}` is `{}`, which is no time; make the cell a plain number or empty, or export again",
                  shown_, bad.line, counter.name, bad.text);
    }
    if (duration.nanoseconds == 0)
      return fail("{} has `{}` in a unit that is not known; give it in ns, us, ms or s", shown_, counter.name);
    if (counter.most * duration.nanoseconds > longest_time_ns)
      return fail("{} has {} as `{}`, which is no time; export it again", shown_, counter.most, counter.name);
    for (ExportedEvent& event : events()) {
      if (event.details_size == 0) continue;
      Details details(contents_.details_of(event));
      std::optional<Reading> reading = details.next();
      while (reading && reading->counter < duration.counter) reading = details.next();
      if (reading && reading->counter == duration.counter) event.gpu_ns = reading->value * duration.nanoseconds;
    }
    description_.timed_by = std::format("PIX's {}", counter.name);
    if (duration.unit_is_guessed)
      description_.notes.push_back(std::format("`{}` names no unit, so nanoseconds are a guess", counter.name));
    if (!duration.caveat.empty()) {
      description_.notes.push_back(
          std::format("the times of `{}` {}, so sums and the frame's time may be too high; EOP to EOP Duration adds up",
                      counter.name, duration.caveat));
    }
    return {};
  }

  Result<void> follow_parents() {
    const int64_t first = std::to_underlying(events().front().event);
    for (int64_t index = 0; index < std::ssize(events()); ++index) {
      const int64_t parent = notes_[index].parent;
      if (parent == no_parent) continue;
      int64_t found = parent - first;
      if (found < 0 || found >= index || events()[found].event != EventId{parent})
        found = std::ranges::lower_bound(events(), EventId{parent}, {}, &ExportedEvent::event) - events().begin();
      if (found >= index || events()[found].event != EventId{parent}) {
        return fail("{} line {}: its Parent, {}, is the Queue ID of no earlier row; use the list with all its rows",
                    shown_, notes_[index].line, parent);
      }
      events()[index].parent = static_cast<int32_t>(found);
      notes_[found].is_marker |= !may_hold_calls(found);
    }
    return {};
  }

  bool may_hold_calls(size_t index) {
    const std::optional<D3d12Call>& call = call_named(events()[index].name);
    return call && (call->trait == Trait::holds || call->trait == Trait::indirect);
  }

  // Without parents, a marker holds the rows after it up to the last whose Global ID is in its range.
  Result<void> nest_by_ranges() {
    std::vector<int32_t> open;
    size_t placed = 0;
    for (size_t index = 0; index < events().size(); ++index) {
      ExportedEvent& event = events()[index];
      RowNotes& notes = notes_[index];
      const bool is_call = has_arguments_ ? notes.has_arguments : call_named(event.name).has_value();
      notes.is_marker |= !is_call || (notes.last_global_id > event.global_id && !may_hold_calls(index));
      if (event.global_id == no_global_id) {
        if (!notes.is_marker || !(event.gpu_ns > 0)) continue;
        return fail(
            "{} has no Parent column, and the marker in line {} has no Global IDs, so what it holds is not "
            "known; export the list again with all its columns",
            shown_, notes.line);
      }
      const auto holds = [&](int32_t marker) {
        return events()[marker].global_id <= event.global_id && notes.last_global_id <= notes_[marker].last_global_id;
      };
      while (!open.empty() && !holds(open.back())) open.pop_back();
      for (; placed <= index; ++placed) events()[placed].parent = open.empty() ? -1 : open.back();
      if (notes.is_marker || may_hold_calls(index)) open.push_back(static_cast<int32_t>(index));
    }
    if (std::ranges::any_of(notes_, &RowNotes::is_marker))
      description_.notes.emplace_back("the copy has no parents, so nesting is derived from the markers' Global IDs");
    return {};
  }

  // Gives the indices of the calls that change the render targets.
  std::vector<int32_t> classify() {
    std::vector<int32_t> target_changes;
    Kind bound_last = Kind::draw;
    for (size_t index = 0; index < events().size(); ++index) {
      ExportedEvent& event = events()[index];
      std::optional<D3d12Call> call = call_named(event.name);
      const bool did_nothing = columns_.global_id && event.global_id == no_global_id && !(event.gpu_ns > 0);
      const bool must_work = call && (is_work(call->kind) || call->kind == Kind::present) &&
                             call->trait != Trait::indirect && !notes_[index].has_arguments;
      if (notes_[index].is_marker || (call ? must_work && did_nothing : event.global_id == no_global_id)) {
        event.kind = Kind::marker;
        event.activity = Activity::marker;
        // One id must lead to one event.
        if (!columns_.parent) event.global_id = no_global_id;
        continue;
      }
      if (!call) continue;
      if (call->trait == Trait::compute) bound_last = Kind::dispatch;
      if (call->trait == Trait::graphics || call->trait == Trait::targets) bound_last = Kind::draw;
      if (call->trait == Trait::targets) target_changes.push_back(static_cast<int32_t>(index));
      if (call->trait == Trait::indirect) call->kind = bound_last;
      event.kind = call->kind;
      event.activity = activity_of(*call);
    }
    classify_holders();
    return target_changes;
  }

  // An ExecuteIndirect that PIX has expanded must not count again beside its draws.
  void classify_holders() {
    for (size_t index = events().size(); index-- > 0;) {
      const ExportedEvent& child = events()[index];
      if (child.parent < 0) continue;
      ExportedEvent& holder = events()[child.parent];
      if (holder.kind == Kind::marker) continue;
      if (is_work(child.kind) && is_work(holder.kind)) holder.kind = Kind::other;
      if (is_work(child.kind) && holder.activity != Activity::group) holder.activity = child.activity;
      if (!std::isnan(child.gpu_ns) || std::isnan(holder.gpu_ns)) holder.activity = Activity::group;
    }
    int64_t guesses = 0;
    for (size_t index = 0; index < events().size(); ++index)
      guesses += is_work(events()[index].kind) && may_hold_calls(index) ? 1 : 0;
    if (guesses > 0) {
      description_.notes.emplace_back(
          "whether an ExecuteIndirect draws or dispatches is guessed from what was bound just before it");
    }
  }

  void note_missing_rows() {
    std::vector<int64_t> ids;
    for (const ExportedEvent& event : events()) {
      if (event.global_id != no_global_id) ids.push_back(event.global_id);
    }
    if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    const int64_t missing = ids.empty() ? 0 : ids.back() - ids.front() + 1 - std::ssize(ids);
    if (missing == 0) return;
    description_.notes.push_back(std::format(
        "{} of the Global IDs from {} to {} have no row: {}", missing, ids.front(), ids.back(),
        columns_.parent ? "an export holds one queue, so they may be another's work, or the insides of ExecuteIndirect"
                        : "they may be in collapsed markers, on another queue, or not copied"));
  }

  PixColumns columns_;
  RowReader rows_;
  std::string_view shown_;
  ExportContents contents_;
  Names names_{contents_};
  Description description_;
  std::vector<RowNotes> notes_;
  std::vector<std::optional<D3d12Call>> calls_;  // by name
  std::vector<BadCell> bad_cells_;               // by counter, as is the next
  std::vector<uint8_t> is_duration_;
  std::string name_storage_;
  std::string joined_name_;
  size_t shift_ = 0;  // how many more cells than one this row's name takes
  char decimal_mark_ = 0;
  bool has_short_rows_ = false;
  bool has_arguments_ = false;
};

}  // namespace

bool is_pix_list(std::string_view text) {
  return find_pix_columns(text).has_value();
}

Result<ExportContents> read_pix_list(std::string_view text, std::string_view shown) {
  std::optional<PixColumns> columns = find_pix_columns(text);
  if (!columns) {
    return fail(
        "{} is not a PIX event list, as it has no header with Name and either Queue ID or Global ID; "
        "export one with `pixtool open-capture FILE.wpix {}`",
        shown, pixtool_export);
  }
  // Memory that is reserved and never used costs nothing.
  const size_t most_rows = std::min(text.size() / (columns->width + 8), size_t{1} << 20);
  return PixReader(*std::move(columns), shown).read(most_rows);
}

}  // namespace gpuwhy::import
