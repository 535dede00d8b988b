#include "server/web/templates.h"

#include <kainjow/mustache.hpp>
#include <map>

#include "web_assets.h"

namespace tunebank {
namespace {

namespace mustache = kainjow::mustache;

// NOLINTNEXTLINE(misc-no-recursion): the pages decide how deep values nest.
mustache::data ToData(const Json& value) {
  if (value.is_object()) {
    mustache::data object;
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      object.set(name, ToData(member));
      if (member.is_array()) object.set(name + "?", !member.empty());
    }
    return object;
  }
  if (value.is_array()) {
    mustache::data list(mustache::data::type::list);
    for (const Json& item : value) list.push_back(ToData(item));
    return list;
  }
  if (value.is_number()) return value.dump();
  if (value.is_string() && !value.get_ref<const std::string&>().empty())
    return value.get<std::string>();
  return value == true;
}

}  // namespace

std::string FillTemplate(const std::string& name, const Json& values) {
  thread_local std::map<std::string, mustache::mustache> parsed;
  mustache::data data = ToData(values);
  for (const auto& asset : kWebAssets) {
    if (absl::string_view(asset[0]).front() == '_')
      data.set(asset[0], mustache::partial([&asset] { return asset[1]; }));
  }
  return parsed.try_emplace(name, Asset(name + ".html"))
      .first->second.render(data);
}

const char* Asset(absl::string_view file) {
  for (const auto& [name, text] : kWebAssets) {
    if (name == file) return text;
  }
  return nullptr;
}

}  // namespace tunebank
