#include "util/url.h"

#include <boost/url.hpp>
#include <boost/version.hpp>
#if BOOST_VERSION < 108200  // It has no compiled form of this library.
#include <boost/url/src.hpp>
#endif

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace tunebank {

absl::StatusOr<UrlTarget> ParseUrlTarget(absl::string_view text) {
  // Forms write a space as "+", and browsers leave these others unencoded.
  const std::string strict = absl::StrReplaceAll(text, {{"+", "%20"},
                                                        {"[", "%5B"},
                                                        {"]", "%5D"},
                                                        {"{", "%7B"},
                                                        {"}", "%7D"},
                                                        {"|", "%7C"},
                                                        {"^", "%5E"},
                                                        {"\\", "%5C"}});
  const auto url = boost::urls::parse_origin_form(strict);
  if (!url) return absl::InvalidArgumentError(url.error().message());
  UrlTarget target{.path = url->path()};
  for (const auto& parameter : url->encoded_params()) {
    target.parameters[parameter.key.decode()] = parameter.value.decode();
  }
  return target;
}

std::string FormatUrlTarget(const UrlTarget& target) {
  std::string text = target.path;
  const char* separator = "?";
  for (const auto& [name, value] : target.parameters) {
    if (value.empty()) continue;
    absl::StrAppend(&text, separator, name, "=", PercentEncode(value));
    separator = "&";
  }
  return text;
}

std::string PercentEncode(absl::string_view text) {
  return boost::urls::encode({text.data(), text.size()},
                             boost::urls::unreserved_chars);
}

}  // namespace tunebank
