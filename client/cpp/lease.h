#ifndef TUNEBANK_CLIENT_CPP_LEASE_H_
#define TUNEBANK_CLIENT_CPP_LEASE_H_

#include <functional>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "proto/selector.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// One client's turn at tuning an entry. Not thread-safe.
class Lease {
 public:
  // Makes one call to the server. It is used from a second thread too.
  using Caller =
      std::function<absl::StatusOr<v1::LeaseResponse>(const v1::LeaseRequest&)>;

  Lease(const Selector& selector, Caller call);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  // Gives the lease back, if it was granted.
  ~Lease();

  // Waits while another client tunes, and returns its result. A miss means that
  // the caller should tune: it has the lease, or the wait ran out, or the
  // server failed. A thread that has a lease already does not wait, or take
  // another.
  v1::Answer Await(absl::Duration patience);

 private:
  const Caller call_;
  v1::LeaseRequest request_;
  absl::Notification released_;
  std::thread renewer_;  // Runs while the lease is held.
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_LEASE_H_
