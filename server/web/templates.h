// Fills the Mustache templates in assets/. They escape every value, so what
// users wrote stays text. Thread-safe.

#ifndef TUNEBANK_SERVER_WEB_TEMPLATES_H_
#define TUNEBANK_SERVER_WEB_TEMPLATES_H_

#include <kainjow/mustache.hpp>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace tunebank {

using Values = kainjow::mustache::object;
using ValueList = kainjow::mustache::list;

// The template `name` inside the layout that all pages share.
std::string RenderPage(const std::string& name, const std::string& title,
                       const Values& values);

// The text of a file in assets/, which must exist.
const char* Asset(absl::string_view file);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_TEMPLATES_H_
