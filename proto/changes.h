// How the CLI and the web pages both present a diff.

#ifndef TUNEBANK_PROTO_CHANGES_H_
#define TUNEBANK_PROTO_CHANGES_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tunebank/v1/advice.pb.h"

namespace tunebank {

inline constexpr double kDefaultNoisePercent = 5;

// In the order that a reviewer cares.
inline constexpr v1::Change kChanges[] = {
    v1::CHANGE_FAILED,  v1::CHANGE_SLOWER, v1::CHANGE_FASTER, v1::CHANGE_CONFIG,
    v1::CHANGE_REMOVED, v1::CHANGE_ADDED,  v1::CHANGE_SAME};

// In that order, and then the greatest change first.
void SortForReview(std::vector<v1::DiffRow>& rows);

// "slower +12.5%".
std::string DescribeChange(const v1::DiffRow& row);

// "0 failed, 1 slower, ...".
std::string DescribeChanges(std::map<v1::Change, uint64_t> counts);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_CHANGES_H_
