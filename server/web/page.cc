#include "server/web/page.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "server/web/templates.h"
#include "util/url.h"

namespace tunebank {
namespace {

constexpr uint32_t kRecordsPerPageView = 20'000;

}  // namespace

absl::StatusOr<uint64_t> PageRequest::Number(const std::string& name,
                                             uint64_t otherwise) const {
  const std::string text = (*this)[name];
  uint64_t number = otherwise;
  if (text.empty() || absl::SimpleAtoi(text, &number)) return number;
  return BadInput(name, " is ", Quoted(text), ", which is not a number");
}

std::string PageRequest::With(const Parameters& changes) const {
  UrlTarget target = {http.path, changes};
  target.parameters.insert(http.parameters.begin(), http.parameters.end());
  return FormatUrlTarget(target);
}

v1::Page PageRequest::Page(uint32_t size) const {
  v1::Page page;
  page.set_size(size);
  page.set_token((*this)["page"]);
  page.set_effort(kRecordsPerPageView);
  return page;
}

Json PageRequest::Pager(const std::string& next_token, bool found_any) const {
  return {{"first", (*this)["page"].empty() ? "" : With({{"page", ""}})},
          {"next", next_token.empty() ? "" : With({{"page", next_token}})},
          {"searching", !found_any && !next_token.empty()},
          {"nothing", !found_any && next_token.empty()}};
}

HttpResponse PageRequest::Render(const std::string& name,
                                 const std::string& title, Json values) const {
  Json asked = Json::object();
  for (const auto& [parameter, value] : http.parameters)
    asked[parameter] = Printable(value);
  Json frame = {
      {"title", title},
      {"namespace", caller.name_space},
      {"may_act", caller.role == v1::ROLE_ADMIN},
      {"role", NameOf(caller.role)},
      {"anonymous", caller.grant != nullptr && caller.grant->is_anonymous},
      {"seal", form_seal},
      {"asked", asked}};
  values.update(frame);
  frame["content"] = FillTemplate(name, values);
  frame["json"] =
      name == "error" || name == "signin" ? "" : With({{"format", "json"}});
  frame["on"][name] = true;
  return {.body = FillTemplate("layout", frame)};
}

HttpResponse JsonResponse(const Json& value) {
  return {.content_type = "application/json", .body = JsonText(value) + "\n"};
}

HttpResponse RedirectTo(const std::string& target) {
  return {.status = 303, .headers = {{"Location", target}}};
}

}  // namespace tunebank
