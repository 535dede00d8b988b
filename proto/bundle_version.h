#ifndef TUNEBANK_PROTO_BUNDLE_VERSION_H_
#define TUNEBANK_PROTO_BUNDLE_VERSION_H_

#include "tunebank/v1/bundle.pb.h"

namespace tunebank {

// Whether the version is neither withdrawn nor deleted.
inline bool IsStanding(const v1::BundleInfo& bundle) {
  return bundle.revoked_by().empty() && bundle.deleted_by() == 0;
}

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_BUNDLE_VERSION_H_
