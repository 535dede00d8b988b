// For dialects whose lines are JSON.

#ifndef TUNEBANK_LOGS_JSON_FIELDS_H_
#define TUNEBANK_LOGS_JSON_FIELDS_H_

#include <simdjson.h>

#include <initializer_list>

#include "absl/strings/str_cat.h"
#include "logs/dialect.h"

namespace tunebank {

// False unless all of `text` is an object. It lasts until this thread's next
// call.
inline bool ParseJsonObject(absl::string_view text,
                            simdjson::dom::object& object) {
  thread_local simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size()).get(object) ==
         simdjson::SUCCESS;
}

// The text or whole number at a JSON pointer, or empty.
inline std::string JsonScalar(simdjson::dom::object object,
                              const char* pointer) {
  std::string_view text;
  int64_t number = 0;
  auto value = object.at_pointer(pointer);
  if (value.get(text) == simdjson::SUCCESS)
    return EventText({text.data(), text.size()});
  return value.get(number) == simdjson::SUCCESS ? absl::StrCat(number) : "";
}

// Adds those that are there, each under the last step of its pointer.
inline void AddJsonFields(simdjson::dom::object object,
                          std::initializer_list<const char*> pointers,
                          v1::Event& event) {
  for (const char* pointer : pointers) {
    const absl::string_view path = pointer;
    if (const std::string value = JsonScalar(object, pointer); !value.empty()) {
      AddEventField(path.substr(path.rfind('/') + 1), value, event);
    }
  }
}

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_JSON_FIELDS_H_
