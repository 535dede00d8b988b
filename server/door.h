#ifndef TUNEBANK_SERVER_DOOR_H_
#define TUNEBANK_SERVER_DOOR_H_

#include <string>

#include "util/address.h"

namespace tunebank {

// PEM text. With no certificate, a door is plain.
struct TlsKeys {
  bool enabled() const { return !certificate.empty(); }

  std::string certificate;  // With its chain.
  std::string key;
  std::string client_authority;  // If set, clients need a certificate from it.
};

// Where and how a door listens.
struct Listener {
  Address address;
  TlsKeys tls;
};

// A listening server for one protocol. Destroying it stops it taking requests,
// lets writes in progress finish, and waits for its threads.
class Door {
 public:
  virtual ~Door() = default;

  // With the port that was picked, if 0 was asked for.
  virtual const Address& address() const = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_DOOR_H_
