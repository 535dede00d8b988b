#ifndef TUNEBANK_SERVER_WEB_PAGE_H_
#define TUNEBANK_SERVER_WEB_PAGE_H_

// What every page is given, and what it answers with.

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "proto/json.h"
#include "proto/names.h"
#include "server/core/bank.h"
#include "server/web/http_server.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

using Parameters = std::map<std::string, std::string>;

// A request of a caller who has been let in.
struct PageRequest {
  std::string operator[](const std::string& name) const {
    return http.Parameter(name);
  }

  // InvalidArgument if the parameter is there, and is not one.
  absl::StatusOr<uint64_t> Number(const std::string& name,
                                  uint64_t otherwise = 0) const;

  // The one of `choices` whose NameOf the parameter is, or 0 if it is absent.
  template <typename Enum, size_t kCount>
  absl::StatusOr<Enum> Choice(const std::string& name,
                              const Enum (&choices)[kCount]) const {
    for (const Enum choice : choices) {
      if (NameOf(choice) == (*this)[name]) return choice;
    }
    if ((*this)[name].empty()) return Enum();
    return BadInput(Quoted((*this)[name]), " is not a ", name);
  }

  // This page's URL, with some parameters changed or, if empty, dropped.
  std::string With(const Parameters& changes) const;

  // The page of a listing that is asked for, with little enough work to be
  // quick.
  v1::Page Page(uint32_t size) const;
  // For _pager.html. A page that found nothing yet leads on by itself.
  Json Pager(const std::string& next_token, bool found_any) const;

  bool WantsJson() const { return (*this)["format"] == "json"; }

  // The template `name` inside the layout. It also gets the request's
  // parameters as `asked`, and `may_act`.
  HttpResponse Render(const std::string& name, const std::string& title,
                      Json values) const;

  Bank& bank;
  const Caller& caller;  // With no namespace, on a page that needs no sign-in.
  const HttpRequest& http;
  std::string form_seal;
};

// A sink that gathers a stream in one message.
template <typename Message>
auto MergeInto(Message& whole) {
  return [&whole](const Message& part) {
    whole.MergeFrom(part);
    return absl::OkStatus();
  };
}

HttpResponse JsonResponse(const Json& value);
HttpResponse RedirectTo(const std::string& target);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_PAGE_H_
