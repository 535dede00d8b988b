#ifndef TUNEBANK_SERVER_WEB_PLOT_H_
#define TUNEBANK_SERVER_WEB_PLOT_H_

// Lays line charts out for _plot.html.

#include <string>
#include <utility>
#include <vector>

#include "proto/json.h"

namespace tunebank {

struct PlotAxis {
  // Spans the values, which must be positive, with a tick at some powers of
  // `base`.
  static PlotAxis Logarithmic(std::string title, double least, double greatest,
                              int base);

  // From 0 at `low` to 1 at `high`.
  double Place(double value) const;

  std::string title;
  double low = 0;
  double high = 1;
  std::vector<std::pair<double, std::string>> ticks;
  bool logarithmic = false;
};

struct PlotLine {
  struct Point {
    double x = 0;
    double y = 0;
    std::string label;
    std::string link;
  };
  std::string name;
  std::vector<Point> points;  // From left to right.
};

Json PlotView(const PlotAxis& x, const PlotAxis& y,
              const std::vector<PlotLine>& lines);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_PLOT_H_
