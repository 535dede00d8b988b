#ifndef TUNEBANK_SERVER_WEB_TEMPLATES_H_
#define TUNEBANK_SERVER_WEB_TEMPLATES_H_

// Fills the Mustache templates in assets/. They escape every value, so what
// users wrote stays text. Thread-safe.

#include <string>

#include "absl/strings/string_view.h"
#include "proto/json.h"

namespace tunebank {

// Fills the template `name`; those named _*.html can be its partials. Null and
// "" are false, and beside a list NAME there is "NAME?", which tells whether it
// has items. A name that an object lacks is looked up in the objects around it.
std::string FillTemplate(const std::string& name, const Json& values);

// The text of a file in assets/, or null.
const char* Asset(absl::string_view file);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_TEMPLATES_H_
