#include "cli/top/top.h"

#include <chrono>
#include <csignal>

#include "cli/top/render_live.h"
#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "ops/live/live.h"

namespace gpuwhy::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_between_screens = 250ms;
constexpr auto time_between_tables = 1s;

volatile std::sig_atomic_t reader_has_gone = 0;

void type_into_filter(const std::string& key, TopState& state) {
  std::string& filter = state.view.filter;
  if (key == "\x1b") filter.clear();
  if (key == "\x1b" || key == "\n" || key == "\r") {
    state.typing = false;
  } else if (key == "\x7f" || key == "\b") {
    while (!filter.empty() && (filter.back() & 0xc0) == 0x80) filter.pop_back();
    if (!filter.empty()) filter.pop_back();
  } else if (static_cast<uint8_t>(key[0]) >= ' ') {
    filter += key;
  }
}

void choose(const std::string& key, TopState& state) {
  using Page = TopState::Page;
  using Sort = live::View::Sort;
  live::View& view = state.view;
  const auto turn_to = [&](Page page) {
    std::tie(state.page, state.first_row) = std::pair(state.page == page ? Page::times : page, 0);
  };
  if (key == "p" || key == " ") state.paused = !state.paused;
  if (key == "f") {
    view.flat = !view.flat;
    view.sort = view.flat ? Sort::time : Sort::order;
  }
  if (key == "s")
    view.sort = view.sort == Sort::order ? Sort::time : view.sort == Sort::time ? Sort::name : Sort::order;
  if (key == "z") view.hide_zero = !view.hide_zero;
  if (key == "/" || key == "\x1b") view.filter.clear();
  if (key == "/") state.typing = true;
  if (key == "i") turn_to(Page::statistics);
  if (key == "m") turn_to(Page::memory);
  const size_t levels = std::min(view.levels.value_or(SIZE_MAX), state.levels);
  if ((key == "\x1b[D" || key == "<") && levels > 1) view.levels = levels - 1;
  if (key == "\x1b[C" || key == ">") view.levels = levels + 1 < state.levels ? std::optional(levels + 1) : std::nullopt;
  const int page = std::max(Terminal::size().second / 2, 1);
  if (key == "\x1b[A" || key == "k") --state.first_row;
  if (key == "\x1b[B" || key == "j") ++state.first_row;
  if (key == "\x1b[5~") state.first_row -= page;
  if (key == "\x1b[6~") state.first_row += page;
}

Result<void> follow_on_screen(live::Watched& watched, Terminal& terminal, TopState& state) {
  Json snapshot = watched.snapshot();
  const auto draw = [&] {
    const auto [columns, lines] = Terminal::size();
    terminal.show(top_screen(snapshot, state, columns, lines));
  };
  for (Clock::time_point next; TRY(watched.step());) {
    const std::vector<std::string> keys = terminal.keys();
    for (const std::string& key : keys) {
      if (key == "\x03" || (key == "q" && !state.typing)) return {};
      if (state.typing) {
        type_into_filter(key, state);
      } else if (key == "c") {
        state.message = "capturing the next frame";
        draw();
        watched.capture();
      } else {
        choose(key, state);
      }
    }
    watched.show_in_hud(state.view);
    const bool is_due = Clock::now() >= next;
    if (is_due && !state.paused) snapshot = watched.snapshot();
    if (is_due || !keys.empty()) draw();
    if (is_due) next = Clock::now() + time_between_screens;
  }
  return {};
}

Result<void> follow_in_lines(live::Watched& watched, const live::View& view, const Print& print) {
  // A reader that goes away must not keep us from ending the program and removing our files.
  std::signal(SIGPIPE, [](int) { reader_has_gone = 1; });
  watched.show_in_hud(view);
  for (Clock::time_point next = Clock::now() + time_between_tables; TRY(watched.step());) {
    if (Clock::now() < next) continue;
    Text out(false);
    show_sheet(watched.snapshot(), view, out);
    TRY(print(out.str() + "\n"));
    next = Clock::now() + time_between_tables;
  }
  return {};
}

}  // namespace

Result<ops::Answer> run_top(const ops::Operation& operation, const Json& arguments, const ops::Front& front,
                            const Print& print) {
  const ops::Args args = TRY(ops::Args::check(operation.params, arguments));
  TopState state{ops::view_in(args)};
  std::optional<Terminal> terminal;
  if (Terminal::is_there()) terminal.emplace();
  const auto tell = [&](std::string_view line) { terminal ? void(state.message = line) : front.progress(line); };
  std::unique_ptr<live::Watched> watched = TRY(ops::start_top(args, {.progress = tell}, terminal.has_value()));
  const Result<void> followed =
      terminal ? follow_on_screen(*watched, *terminal, state) : follow_in_lines(*watched, state.view, print);
  if (!followed && reader_has_gone != 0) {
    watched.reset();
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  TRY(followed);
  terminal.reset();
  Json answer = TRY(watched->finish());
  Text out(false);
  show_sheet(answer, state.view, out);
  TRY(print(out.str()));
  return ops::Answer{std::move(answer)};
}

}  // namespace gpuwhy::cli
