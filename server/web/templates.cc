#include "server/web/templates.h"

#include <cstdlib>

#include "web_assets.h"

namespace tunebank {

std::string RenderPage(const std::string& name, const std::string& title,
                       const Values& values) {
  using kainjow::mustache::data;
  data page(values);
  page.set("title", title);
  page.set("content", data(kainjow::mustache::partial(
                          [&name] { return Asset(name + ".html"); })));
  return kainjow::mustache::mustache(Asset("layout.html")).render(page);
}

const char* Asset(absl::string_view file) {
  for (const auto& [name, text] : kWebAssets) {
    if (name == file) return text;
  }
  std::abort();
}

}  // namespace tunebank
