#include "server/web/plot.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "server/web/views.h"

namespace tunebank {
namespace {

// The area inside the axes, in the viewBox of _plot.html.
constexpr double kPlotLeft = 64;
constexpr double kPlotWidth = 712;
constexpr double kPlotBottom = 236;
constexpr double kPlotHeight = 212;
constexpr int kMostTicks = 10;
constexpr int kLineStyles = 8;

std::string Pixels(double value) { return absl::StrFormat("%.1f", value); }

}  // namespace

PlotAxis PlotAxis::Logarithmic(std::string title, double least, double greatest,
                               int base) {
  const auto power_of = [&](double value) {
    return std::log2(value) / std::log2(base);
  };
  const int first = static_cast<int>(std::floor(power_of(least)));
  const int last =
      std::max(first + 1, static_cast<int>(std::ceil(power_of(greatest))));
  PlotAxis axis = {
      std::move(title), std::pow(base, first), std::pow(base, last), {}, true};
  for (int power = first; power <= last;
       power += 1 + (last - first) / kMostTicks) {
    const double value = std::pow(base, power);
    axis.ticks.emplace_back(value, absl::StrFormat("%.7g", value));
  }
  return axis;
}

double PlotAxis::Place(double value) const {
  return logarithmic ? std::log(value / low) / std::log(high / low)
                     : (value - low) / (high - low);
}

Json PlotView(const PlotAxis& x, const PlotAxis& y,
              const std::vector<PlotLine>& lines) {
  const auto across = [&](double value) {
    return Pixels(kPlotLeft + kPlotWidth * x.Place(value));
  };
  const auto up = [&](double value) {
    return Pixels(kPlotBottom - kPlotHeight * y.Place(value));
  };
  const auto line_view = [&](const PlotLine& line) {
    const auto dot_view = [&](const PlotLine::Point& point) {
      return Json{{"x", across(point.x)},
                  {"y", up(point.y)},
                  {"label", point.label},
                  {"link", point.link}};
    };
    const auto index = &line - lines.data();
    return Json{{"name", line.name},
                {"style", index % kLineStyles},
                {"dashed", index >= kLineStyles},
                {"dots", ViewsOf(line.points, dot_view)}};
  };
  return {
      {"x_title", x.title},
      {"y_title", y.title},
      {"x_ticks",
       ViewsOf(x.ticks,
               [&](const auto& tick) {
                 return Json{{"at", across(tick.first)}, {"text", tick.second}};
               })},
      {"y_ticks",
       ViewsOf(y.ticks,
               [&](const auto& tick) {
                 return Json{{"at", up(tick.first)}, {"text", tick.second}};
               })},
      {"series", ViewsOf(lines, line_view)}};
}

}  // namespace tunebank
