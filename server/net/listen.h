#ifndef TUNEBANK_SERVER_NET_LISTEN_H_
#define TUNEBANK_SERVER_NET_LISTEN_H_

#include "absl/status/status.h"
#include "server/door.h"

namespace tunebank {

// Unavailable, with the system's reason, if nothing could listen there now.
absl::Status CheckCanListen(const Address& address);

// InvalidArgument if they are malformed or do not go together.
absl::Status CheckTlsKeys(const TlsKeys& keys);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_NET_LISTEN_H_
