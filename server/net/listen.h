#ifndef TUNEBANK_SERVER_NET_LISTEN_H_
#define TUNEBANK_SERVER_NET_LISTEN_H_

#include "absl/status/status.h"
#include "util/address.h"

namespace tunebank {

// Unavailable, with the system's reason, if nothing could listen there now.
absl::Status CheckCanListen(const Address& address);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_NET_LISTEN_H_
