#ifndef TUNEBANK_SERVER_DOOR_H_
#define TUNEBANK_SERVER_DOOR_H_

#include "util/address.h"

namespace tunebank {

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
