#pragma once

// What `top`, its plain lines and the HUD all show. Its text is printable.

#include <optional>
#include <string>
#include <vector>

namespace gpuwhy::live {

struct View {
  enum class Sort : uint8_t { order, time, name };

  bool flat = false;
  bool hide_zero = false;
  Sort sort = Sort::order;
  std::string filter;            // any part of a path, in either case
  std::optional<size_t> levels;  // of the tree that are shown
};

struct Sheet {
  struct Row {
    std::string label;  // indented by its depth
    std::string type;
    std::optional<double> ms;
    std::string mean;
    std::string worst;
    std::string work;
    std::vector<std::string> statistics;
    uint32_t colour = 0;  // as 0xRRGGBB, and the same in the timeline
  };
  struct Slice {
    std::string name;
    double begin = 0;  // as shares of the timeline
    double end = 0;
    uint32_t colour = 0;
  };
  struct Lane {
    std::string name;
    std::vector<Slice> slices;
  };

  std::string title;
  std::string rate;
  std::string times;
  std::string bound;
  double budget_ms = 1;
  std::vector<Row> rows;
  size_t levels = 0;  // that the tree has, whether or not they are shown
  std::string timeline_title;
  std::vector<Lane> lanes;
};

}  // namespace gpuwhy::live
